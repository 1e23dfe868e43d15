// The forms of the nodes that training needs.
#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {
namespace {

/// For a constructor whose last argument lends the result its shape, and is never read.
template <size_t Inputs>
NodeBuilder shaped_by_last(const char* name) {
  return [name](NodeSite site) {
    site.inputs.push_back(site.call("new_tensor", site.context, site.output_type, 4,
                                    std::span<const int64_t>(site.node.output.layout.shape)));
    return calling<Inputs + 1>(name)(site);
  };
}

/// Each works in place, and has no other form.
Tensor* optimizer_step(const NodeSite& site) {
  const std::vector<Tensor*>& in = site.inputs;
  refuse_if(in[0]->op != 0, "ggml trains only whole inputs");
  site.call<void>("set_param", in[0]);
  return in.size() == 3
             ? site.call("opt_step_sgd", site.context, in[0], in[1], in[2])
             : site.call("opt_step_adamw", site.context, in[0], in[1], in[2], in[3], in[4]);
}

Settings read_shape(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"ne", node.shape}};
}

Settings read_table(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"m", node.shape[1]}};
}

}  // namespace

Forms training_forms() {
  return {
      plain<2>(ops::silu_back, "silu_back"),
      plain<2>(ops::sigmoid_back, "sigmoid_back"),
      plain<2, float>(ops::rms_norm_back, "rms_norm_back"),
      plain<2, float, float>(ops::soft_max_back, "soft_max_ext_back"),
      {ops::repeat_back, shaped_by_last<1>("repeat_back"), {}, read_shape},
      {ops::get_rows_back, shaped_by_last<2>("get_rows_back"), {}, read_table},
      plain<2>(ops::cross_entropy_loss, "cross_entropy_loss"),
      plain<3>(ops::cross_entropy_loss_back, "cross_entropy_loss_back"),
      {ops::opt_step_adamw, optimizer_step},
      {ops::opt_step_sgd, optimizer_step},
  };
}

}  // namespace test_ops::ggml
