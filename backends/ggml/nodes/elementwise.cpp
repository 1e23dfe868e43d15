// The forms of the elementwise nodes.
#include <bit>
#include <cmath>

#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {
namespace {

void need_even_rows_before(const NodeSite& site, const Version& release) {
  for (const Tensor* input : site.inputs) {
    refuse_if(input != nullptr && site.ggml.is_older_than(release) &&
                  !site.call<bool>("is_contiguous_1", input),
              "this ggml takes only evenly spaced rows");
  }
}

NodeBuilder calling_unary(const char* name) {
  return [name](const NodeSite& site) {
    need_even_rows_before(site, {0, 9, 7});
    return calling<1>(name)(site);
  };
}

/// Its first word is its number among the unary ops.
Form unary(const Operator& op, const char* name) {
  return {op, calling_unary(name), {any_word()}};
}

/// The gates still need even rows, but ggml once minded the strides of dimensions of 1 too.
constexpr Version ignores_unused_strides = {0, 12, 0};

Tensor* clamped_swiglu(const NodeSite& site) {
  need_even_rows_before(site, ignores_unused_strides);
  return calling<2, float, float>("swiglu_oai")(site);
}

Tensor* add_id(const NodeSite& site) {
  need_free_routing(site);
  return calling<3>("add_id")(site);
}

Form glu(const Operator& op, const std::string& name) {
  const auto build = [name](const NodeSite& site) {
    need_even_rows_before(site, ignores_unused_strides);
    if (site.inputs[1] != nullptr)
      return site.construct(name + "_split", site.inputs[0], site.inputs[1]);
    return site.construct(site.node.flag("swapped") ? name + "_swapped" : name, site.inputs[0]);
  };
  return {op, build, {any_word(), "swapped"}};
}

/// ggml keeps beta + softplus(alpha_n) and softplus(alpha_p), and above 20 its softplus is x.
Settings read_xielu(const SeenTensor& node, const Inputs& /*sources*/) {
  const auto word = [&](size_t index) {
    return double{std::bit_cast<float>(node.parameters[index])};
  };
  const auto before_softplus = [](double value) {
    return static_cast<float>(value > 20 ? value : std::log(std::expm1(value)));
  };
  return {{"alpha_n", before_softplus(word(1) - word(3))}, {"alpha_p", before_softplus(word(2))}};
}

Tensor* scale(const NodeSite& site) {
  const Layout& x = site.node.inputs[0].value().layout;
  refuse_if(x != Layout::dense(x.type, x.shape) && site.ggml.is_older_than({1, 0, 0}),
            "this ggml scales only dense tensors");
  return site.node.real("bias") == 0 ? calling<1, float>("scale")(site)
                                     : calling<1, float, float>("scale_bias")(site);
}

Tensor* clamp(const NodeSite& site) {
  const bool has_both = site.ggml.symbol("ggml_clamp_inplace") != nullptr;
  refuse_if(!has_both && !site.node.in_place(), "this ggml clamps only in place");
  return has_both ? calling<1, float, float>("clamp")(site)
                  : site.call("clamp", site.context, site.inputs[0], site.node.real("min"),
                              site.node.real("max"));
}

Tensor* leaky_relu(const NodeSite& site) {
  return site.call("leaky_relu", site.context, site.inputs[0], site.node.real("negative_slope"),
                   site.node.in_place());
}

}  // namespace

Forms elementwise_forms() {
  return {
      unary(ops::abs, "abs"),
      unary(ops::sgn, "sgn"),
      unary(ops::neg, "neg"),
      unary(ops::step, "step"),
      unary(ops::tanh, "tanh"),
      unary(ops::elu, "elu"),
      unary(ops::relu, "relu"),
      unary(ops::sigmoid, "sigmoid"),
      unary(ops::gelu, "gelu"),
      unary(ops::gelu_quick, "gelu_quick"),
      unary(ops::gelu_erf, "gelu_erf"),
      unary(ops::silu, "silu"),
      unary(ops::hardswish, "hardswish"),
      unary(ops::hardsigmoid, "hardsigmoid"),
      unary(ops::exp, "exp"),
      unary(ops::expm1, "expm1"),
      unary(ops::softplus, "softplus"),
      unary(ops::floor, "floor"),
      unary(ops::ceil, "ceil"),
      unary(ops::round, "round"),
      unary(ops::trunc, "trunc"),
      {ops::xielu,
       calling<1, float, float, float, float>("xielu"),
       {any_word(), any_word(), any_word(), "beta", "eps"},
       read_xielu},
      {ops::sqr, calling_unary("sqr")},
      {ops::sqrt, calling_unary("sqrt")},
      {ops::log, calling_unary("log")},
      {ops::sin, calling_unary("sin")},
      {ops::cos, calling_unary("cos")},
      {ops::leaky_relu, leaky_relu, attributes_in_order(ops::leaky_relu)},
      {ops::scale, scale, attributes_in_order(ops::scale)},
      {ops::clamp, clamp, attributes_in_order(ops::clamp)},
      glu(ops::reglu, "reglu"),
      glu(ops::geglu, "geglu"),
      glu(ops::swiglu, "swiglu"),
      glu(ops::geglu_erf, "geglu_erf"),
      glu(ops::geglu_quick, "geglu_quick"),
      {ops::swiglu_oai, clamped_swiglu, {any_word(), zero_word(), "alpha", "limit"}},
      {ops::swiglu_clamp,
       calling<2, float>("swiglu_clamp"),
       {any_word(), zero_word(), zero_word(), "limit"}},
      plain<2>(ops::add, "add"),
      plain<2>(ops::add1, "add1"),
      plain<2>(ops::sub, "sub"),
      plain<2>(ops::mul, "mul"),
      plain<2>(ops::div, "div"),
      {ops::add_id, add_id},
      plain<0, float, float, float>(ops::arange, "arange"),
      plain<1, int, int>(ops::timestep_embedding, "timestep_embedding"),
  };
}

}  // namespace test_ops::ggml
