// The constructor in ggml of each node.
#include "backends/ggml/nodes.hpp"

#include <map>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops::ggml {
namespace {

Tensor* with_precision(const NodeSite& site, Tensor* out, Precision precision,
                       const char* deprecated) {
  if (precision != Precision::f32) return out;
  if (site.ggml.symbol("ggml_prec_set_acc") != nullptr) {
    site.call<bool>("prec_set_acc", out, precision_f32);
  } else {
    site.call<void>(deprecated, out, precision_f32);
  }
  return out;
}

/// Masks were matrices in the versions that had no ggml_version yet.
void check_mask(const NodeSite& site, const Tensor* mask) {
  refuse_if(mask != nullptr && mask->ne[2] * mask->ne[3] > 1 && site.ggml.version == nullptr,
            "this ggml takes only 2-D masks");
}

Tensor* mul_mat(const NodeSite& site) {
  const auto& op = site.node.as<MulMat>();
  // Both its constructor and its CPU kernel assert that rows are contiguous.
  refuse_if(op.per[0] != 0, "ggml does not take operands whose rows are not contiguous");
  return with_precision(site, direct<2>("mul_mat")(site), op.prec, "mul_mat_set_prec");
}

Tensor* soft_max(const NodeSite& site) {
  const auto& op = site.node.as<SoftMax>();
  Tensor* mask = site.inputs[SoftMax::mask_values];
  check_mask(site, mask);
  Tensor* out =
      site.construct("soft_max_ext", site.inputs[SoftMax::logits], mask, op.scale, op.max_bias);
  if (op.sinks) site.call<void>("soft_max_add_sinks", out, site.inputs[SoftMax::sink_values]);
  return out;
}

Tensor* rope(const NodeSite& site) {
  const auto& op = site.node.as<Rope>();
  Tensor* out = site.construct("rope_ext", site.inputs[Rope::values], site.inputs[Rope::positions],
                               site.inputs[Rope::frequency_factors], static_cast<int>(op.n_dims),
                               static_cast<int>(op.mode), static_cast<int>(op.n_ctx_orig),
                               op.freq_base, op.fs, op.ef, op.af, op.beta_fast, op.beta_slow);
  if (op.n_offs != 0) site.call("rope_set_offset", out, static_cast<int>(op.n_offs));
  return out;
}

Tensor* attention(const NodeSite& site) {
  using enum FlashAttnExt::Input;
  const auto& op = site.node.as<FlashAttnExt>();
  const std::vector<Tensor*>& in = site.inputs;
  check_mask(site, in[queries]->ne[3] > 1 ? in[queries] : nullptr);
  Tensor* out = site.construct("flash_attn_ext", in[queries], in[keys], in[values], in[mask_values],
                               op.scale(), op.max_bias, op.logit_softcap);
  if (op.sinks) site.call<void>("flash_attn_ext_add_sinks", out, in[sink_values]);
  return with_precision(site, out, op.prec, "flash_attn_ext_set_prec");
}

/// The rows of a view had to be evenly spaced until February 2026.
NodeBuilder unary(const char* name) {
  return [name](const NodeSite& site) {
    refuse_if(site.ggml.is_older_than({0, 9, 7}) &&
                  !site.call<bool>("is_contiguous_1", static_cast<const Tensor*>(site.inputs[0])),
              "this ggml takes only evenly spaced rows");
    return direct<1>(name)(site);
  };
}

/// With one input, the gate is a half of each row, and the number says whether it is the second.
NodeBuilder glu(const char* name) {
  return [name = std::string(name)](const NodeSite& site) {
    if (site.inputs[1] != nullptr)
      return site.construct(name + "_split", site.inputs[0], site.inputs[1]);
    return site.construct(site.node.number(0) != 0 ? name + "_swapped" : name, site.inputs[0]);
  };
}

Tensor* scale(const NodeSite& site) {
  const Layout& x = site.node.inputs[0].value().layout;
  refuse_if(x != Layout::dense(x.type, x.shape), "ggml scales only dense tensors");
  return site.node.number(1) == 0 ? direct<1, 1>("scale")(site) : direct<1, 2>("scale_bias")(site);
}

Tensor* clamp(const NodeSite& site) {
  const bool has_both = site.ggml.symbol("ggml_clamp_inplace") != nullptr;
  refuse_if(!has_both && !site.node.in_place(), "this ggml clamps only in place");
  return has_both ? direct<1, 2>("clamp")(site)
                  : site.call("clamp", site.context, site.inputs[0], site.node.number(0),
                              site.node.number(1));
}

Tensor* leaky_relu(const NodeSite& site) {
  return site.call("leaky_relu", site.context, site.inputs[0], site.node.number(0),
                   site.node.in_place());
}

Tensor* copy(const NodeSite& site) {
  return site.call("cpy", site.context, site.inputs[0], site.destination());
}

Tensor* set_rows(const NodeSite& site) {
  refuse_if(site.node.inputs[0]->layout.type != Type{} && site.ggml.is_older_than({0, 16, 0}),
            "this ggml sets only f32 rows");
  return site.call("set_rows", site.context, site.inputs[2], site.inputs[0], site.inputs[1]);
}

/// For a constructor that takes the output's shape.
NodeBuilder to_shape(const char* name) {
  return [name](const NodeSite& site) {
    const Shape& ne = site.node.output.layout.shape;
    return site.call(name, site.context, site.inputs[0], ne[0], ne[1], ne[2], ne[3]);
  };
}

}  // namespace

Tensor* build_node(const NodeSite& site) {
  static const std::map<std::string_view, NodeBuilder> builders = {
      // Products, attention and ROPE
      {"MUL_MAT", mul_mat},
      {"MUL_MAT_ID", direct<3>("mul_mat_id")},
      {"FLASH_ATTN_EXT", attention},
      {"ROPE", rope},
      // Row reductions
      {"SOFT_MAX", soft_max},
      {"RMS_NORM", direct<1, 1>("rms_norm")},
      {"NORM", direct<1, 1>("norm")},
      {"L2_NORM", direct<1, 1>("l2_norm")},
      // Selection
      {"ARGMAX", direct<1>("argmax")},
      {"COUNT_EQUAL", direct<2>("count_equal")},
      // Movement
      {"CPY", copy},
      {"CONT", direct<1>("cont")},
      {"DUP", direct<1>("dup")},
      {"SET_ROWS", set_rows},
      {"GET_ROWS", direct<2>("get_rows")},
      {"REPEAT", to_shape("repeat_4d")},
      {"RESHAPE", to_shape("reshape_4d")},
      // Elementwise
      {"ABS", unary("abs")},
      {"SGN", unary("sgn")},
      {"NEG", unary("neg")},
      {"STEP", unary("step")},
      {"TANH", unary("tanh")},
      {"ELU", unary("elu")},
      {"RELU", unary("relu")},
      {"SIGMOID", unary("sigmoid")},
      {"GELU", unary("gelu")},
      {"GELU_QUICK", unary("gelu_quick")},
      {"GELU_ERF", unary("gelu_erf")},
      {"SILU", unary("silu")},
      {"HARDSWISH", unary("hardswish")},
      {"HARDSIGMOID", unary("hardsigmoid")},
      {"EXP", unary("exp")},
      {"EXPM1", unary("expm1")},
      {"SOFTPLUS", unary("softplus")},
      {"FLOOR", unary("floor")},
      {"CEIL", unary("ceil")},
      {"ROUND", unary("round")},
      {"TRUNC", unary("trunc")},
      {"XIELU", direct<1, 4>("xielu")},
      {"SQR", direct<1>("sqr")},
      {"SQRT", direct<1>("sqrt")},
      {"LOG", direct<1>("log")},
      {"SIN", direct<1>("sin")},
      {"COS", direct<1>("cos")},
      {"LEAKY_RELU", leaky_relu},
      {"SCALE", scale},
      {"CLAMP", clamp},
      {"REGLU", glu("reglu")},
      {"GEGLU", glu("geglu")},
      {"SWIGLU", glu("swiglu")},
      {"GEGLU_ERF", glu("geglu_erf")},
      {"GEGLU_QUICK", glu("geglu_quick")},
      {"SWIGLU_OAI", direct<2, 2>("swiglu_oai")},
      {"ADD", direct<2>("add")},
      {"SUB", direct<2>("sub")},
      {"MUL", direct<2>("mul")},
      {"DIV", direct<2>("div")},
      {"ADD_ID", direct<3>("add_id")},
  };
  return builders.at(site.node.op)(site);
}

}  // namespace test_ops::ggml
