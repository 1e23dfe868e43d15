// What each elementwise op computes.
#include "reference/families.hpp"

#include <numbers>

#include "reference/elementwise/each_element.hpp"
#include "reference/elementwise/gelu.hpp"

namespace test_ops {

Bounded gelu(Bounded x) {
  const double root_of_2_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Bounded argument = root_of_2_over_pi * x * (1 + 0.044715 * square(x));
  return either(0.5 * x * (1 + tanh(argument)), x * sigmoid(2 * argument));
}

Bounded gelu_quick(Bounded x) {
  return x * sigmoid(1.702 * x);
}

namespace {

Bounded relu(Bounded x) {
  return max(x, 0);
}

Bounded silu(Bounded x) {
  return x * sigmoid(x);
}

Bounded gelu_erf(Bounded x) {
  const Bounded argument = x * (1 / std::numbers::sqrt2);
  return 0.5 * x * either(1 + erf(argument), erfc(-argument));
}

Bounded hard_sigmoid(Bounded x) {
  return clamp(either((x + 3) / 6, x / 6 + 0.5), 0, 1);
}

Bounded hard_swish(Bounded x) {
  // Some kernels divide the product. The second form rounds as often, but cannot overflow.
  return either(x * hard_sigmoid(x), x / 6 * clamp(x + 3, 0, 6));
}

Bounded elu(Bounded x) {
  return relu(x) + expm1(min(x, 0));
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

void add_by_id(const Evaluation& at) {
  const BoundedRow ids = at.inputs[2].read_all_exactly();
  BoundedRow x;
  BoundedRow bias;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read(row, x);
    at.inputs[1].read(static_cast<int64_t>(ids[row].value), bias);
    std::ranges::transform(x, bias, x.begin(), std::plus());
    at.write(row, x);
  }
}

void arange(const Evaluation& at) {
  BoundedRow x;
  for (int64_t i = 0; i < at.output.shape[0]; ++i)
    x.push_back(at.number(0) + at.number(2) * static_cast<double>(i));
  at.write(0, x);
}

/// Cosines, then sines, and a zero if the length is odd.
void timestep_embedding(const Evaluation& at) {
  const BoundedRow times = at.inputs[0].read_all();
  const int64_t half = at.output.shape[0] / 2;
  BoundedRow x(at.output.shape[0]);
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    for (int64_t i = 0; i < half; ++i) {
      const Bounded angle =
          times[row] * exp(-log(at.number(1)) * static_cast<double>(i) / static_cast<double>(half));
      x[i] = cos(angle);
      x[half + i] = sin(angle);
    }
    at.write(row, x);
  }
}

}  // namespace

Formulas elementwise_formulas() {
  using B = Bounded;
  const Formula add = each_pair([](B a, B b) { return a + b; });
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
      {"HARDSWISH", each(hard_swish)},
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
      {"ADD", add},
      {"ADD1", add},
      {"SUB", each_pair([](B a, B b) { return a - b; })},
      {"MUL", each_pair([](B a, B b) { return a * b; })},
      {"DIV", each_pair([](B a, B b) { return a / b; })},
      {"ADD_ID", add_by_id},
      {"ARANGE", arange},
      {"TIMESTEP_EMBEDDING", timestep_embedding},
  };
}

}  // namespace test_ops
