#include "ops/composite/node_forms.hpp"

namespace test_ops {
namespace {

/// For an op whose operands are a kernel and an image.
NodeForm sliding_form(const char* kernel_type, std::vector<std::string> parameters) {
  return {{all_dense, all_dense}, std::move(parameters), [kernel_type](NodeCase& node) {
            node.set_type(kernel_type, 0);
            node.set("ne_kernel", node.shape(0));
            node.set("ne_input", node.shape(1));
            if (op_name(node.subject) == "IM2COL") node.set_type("type_input", 1);
          }};
}

NodeForm pooling_form(std::vector<std::string> parameters) {
  return {{all_dense}, std::move(parameters), [](NodeCase& node) {
            node.set_type("type_input", 0);
            node.set("ne_input", node.shape(0));
          }};
}

}  // namespace

void add_image_forms(NodeForms& forms) {
  forms["im2col"] =
      sliding_form("type_kernel", {"s0", "s1", "p0", "p1", "d0", "d1", "is_2D", "dst_type"});
  forms["conv_2d"] = sliding_form(
      "type_kernel", {"stride0", "stride1", "padding0", "padding1", "dilation0", "dilation1"});
  forms["conv_transpose_1d"] = sliding_form("kernel_type", {"s0"});
  forms["conv_transpose_2d"] = sliding_form("kernel_type", {"stride"});
  forms["pool_1d"] = pooling_form({"pool_type", "k0", "s0", "p0"});
  forms["pool_2d"] = pooling_form({"pool_type", "k0", "k1", "s0", "s1", "p0", "p1"});
  forms["upscale"] = {{in_any_order}, {"mode", "ne_tgt"}, take_first_operand};
  forms["pad"] = {{in_any_order},
                  {"lp0", "rp0", "lp1", "rp1", "lp2", "rp2", "lp3", "rp3", "circular"},
                  [](NodeCase& node) {
                    take_first_operand(node);
                    for (const char* brief : {"pad_0", "pad_1"}) node.set(brief, {0});
                  }};
  forms["pad_reflect_1d"] = {{all_dense}, {"pad_0", "pad_1"}, take_first_operand};
  forms["roll"] = {{in_rows}, {"shift0", "shift1", "shift3", "shift4"}, [](NodeCase& node) {
                     node.set("ne", node.shape(0));
                   }};
  forms["tri"] = {{all_dense}, {"tri_type"}, take_first_operand};
  forms["diag"] = {{all_dense}, {}, take_first_operand};
  forms["diag_mask_inf"] = {{all_dense}, {"n_past"}, take_first_operand};
  forms["fill"] = {{all_dense}, {"c"}, take_first_operand};
  forms["timestep_embedding"] = {{all_dense}, {"dim", "max_period"}, take_first_operand};
}

}  // namespace test_ops
