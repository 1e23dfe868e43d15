// The constructors of the elementwise nodes.
#include "backends/ggml/nodes/nodes.hpp"

namespace test_ops::ggml {
namespace {

void need_even_rows_before(const NodeSite& site, const Version& release) {
  for (const Tensor* input : site.inputs) {
    refuse_if(input != nullptr && site.ggml.is_older_than(release) &&
                  !site.call<bool>("is_contiguous_1", input),
              "this ggml takes only evenly spaced rows");
  }
}

NodeBuilder unary(const char* name) {
  return [name](const NodeSite& site) {
    need_even_rows_before(site, {0, 9, 7});
    return direct<1>(name)(site);
  };
}

/// The gates still need even rows, but ggml once minded the strides of dimensions of 1 too.
constexpr Version ignores_unused_strides = {0, 12, 0};

Tensor* clamped_swiglu(const NodeSite& site) {
  need_even_rows_before(site, ignores_unused_strides);
  return direct<2, 2>("swiglu_oai")(site);
}

/// With one input, the gate is a half of each row, and the number says whether it is the second.
NodeBuilder glu(const char* name) {
  return [name = std::string(name)](const NodeSite& site) {
    need_even_rows_before(site, ignores_unused_strides);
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

}  // namespace

NodeBuilders elementwise_builders() {
  return {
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
      {"SWIGLU_OAI", clamped_swiglu},
      {"ADD", direct<2>("add")},
      {"ADD1", direct<2>("add1")},
      {"SUB", direct<2>("sub")},
      {"MUL", direct<2>("mul")},
      {"DIV", direct<2>("div")},
      {"ADD_ID", direct<3>("add_id")},
      {"ARANGE", direct<0, 3>("arange")},
      {"TIMESTEP_EMBEDDING", typed<1, int, int>("timestep_embedding")},
  };
}

}  // namespace test_ops::ggml
