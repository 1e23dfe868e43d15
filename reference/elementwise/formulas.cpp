// What each elementwise op computes.
#include "reference/elementwise/formulas.hpp"

#include <numbers>

#include "reference/elementwise/each_element.hpp"

namespace test_ops {
namespace {

Bounded relu(Bounded x) {
  return max(x, 0);
}

Bounded sigmoid(Bounded x) {
  return 1 / (1 + exp(-x));
}

Bounded silu(Bounded x) {
  return x * sigmoid(x);
}

Bounded gelu(Bounded x) {
  const double root_of_2_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + tanh(root_of_2_over_pi * x * (1 + 0.044715 * square(x))));
}

Bounded gelu_quick(Bounded x) {
  return x * sigmoid(1.702 * x);
}

Bounded gelu_erf(Bounded x) {
  return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2)));
}

Bounded hard_sigmoid(Bounded x) {
  return clamp(either((x + 3) / 6, x / 6 + 0.5), 0, 1);
}

Bounded elu(Bounded x) {
  return relu(x) + expm1(min(x, 0));
}

/// From 20 on, the logarithm is x to within f32, so no kernel needs to overflow.
Bounded softplus(Bounded x) {
  return x.value > 20 ? x + exp(-x) : log(1 + exp(x));
}

Bounded xielu(Bounded x, const Numbers& constants) {
  const auto constant = [&](size_t index) { return Bounded(constants[index], x.rounding); };
  const Bounded beta = constant(2);
  if (x.value > 0) {
    const Bounded alpha = softplus(constant(1));
    return either(alpha * square(x) + beta * x, x * (alpha * x + beta));
  }
  return (beta + softplus(constant(0))) * (expm1(min(x, constant(3))) - x) + beta * x;
}

Bounded clamped_swiglu(Bounded gate, Bounded up, const Numbers& constants) {
  const double alpha = constants[0];
  const double limit = constants[1];
  gate = min(gate, limit);
  return gate * sigmoid(alpha * gate) * (clamp(up, -limit, limit) + 1);
}

/// A function whose steps no rounding blurs.
template <double (*Function)(double)>
Bounded stepwise(Bounded x) {
  return rising(x, Function);
}

double sign_of(double x) {
  return x > 0 ? 1 : x < 0 ? -1 : 0;
}

double unit_step(double x) {
  return x > 0 ? 1 : 0;
}

}  // namespace

Formulas elementwise_formulas() {
  using B = Bounded;
  return {
      {"ABS", each(abs)},
      {"SGN", each(stepwise<sign_of>)},
      {"NEG", each([](B x) { return -x; })},
      {"STEP", each(stepwise<unit_step>)},
      {"TANH", each(tanh)},
      {"ELU", each(elu)},
      {"RELU", each(relu)},
      {"SIGMOID", each(sigmoid)},
      {"GELU", each(gelu)},
      {"GELU_QUICK", each(gelu_quick)},
      {"GELU_ERF", each(gelu_erf)},
      {"SILU", each(silu)},
      {"HARDSWISH", each([](B x) { return x * hard_sigmoid(x); })},
      {"HARDSIGMOID", each(hard_sigmoid)},
      {"EXP", each(exp)},
      {"EXPM1", each(expm1)},
      {"SOFTPLUS", each(softplus)},
      {"FLOOR", each(stepwise<std::floor>)},
      {"CEIL", each(stepwise<std::ceil>)},
      {"ROUND", each(stepwise<std::round>)},
      {"TRUNC", each(stepwise<std::trunc>)},
      {"SQR", each(square)},
      {"SQRT", each(sqrt)},
      {"LOG", each(log)},
      {"SIN", each(sin)},
      {"COS", each(cos)},
      {"XIELU", each(xielu)},
      {"LEAKY_RELU", each([](B x, const Numbers& c) { return relu(x) + c[0] * min(x, 0); })},
      {"SCALE", each([](B x, const Numbers& c) { return c[0] * x + c[1]; })},
      {"CLAMP", each([](B x, const Numbers& c) { return clamp(x, c[0], c[1]); })},
      {"REGLU", each_gated(relu)},
      {"GEGLU", each_gated(gelu)},
      {"SWIGLU", each_gated(silu)},
      {"SWIGLU_OAI", each_gated(clamped_swiglu)},
      {"GEGLU_ERF", each_gated(gelu_erf)},
      {"GEGLU_QUICK", each_gated(gelu_quick)},
      {"ADD", each_pair([](B a, B b) { return a + b; })},
      {"SUB", each_pair([](B a, B b) { return a - b; })},
      {"MUL", each_pair([](B a, B b) { return a * b; })},
      {"DIV", each_pair([](B a, B b) { return a / b; })},
  };
}

}  // namespace test_ops
