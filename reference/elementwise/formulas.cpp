// What each elementwise op computes.
#include "reference/families.hpp"

#include <numbers>

#include "reference/elementwise/each_element.hpp"

namespace test_ops {
namespace {

Bounded gelu(Bounded x) {
  const double root_of_2_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Bounded argument = root_of_2_over_pi * x * (1 + 0.044715 * square(x));
  return either(0.5 * x * (1 + tanh(argument)), x * sigmoid(2 * argument));
}

Bounded gelu_quick(Bounded x) {
  return x * sigmoid(1.702 * x);
}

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

Bounded xielu(Bounded x, const Constants& constants) {
  const auto constant = [&](size_t index) { return Bounded(constants[index], x.rounding); };
  const Bounded beta = constant(2);
  if (x.value > 0) {
    const Bounded alpha = softplus(constant(1));
    return either(alpha * square(x) + beta * x, x * (alpha * x + beta));
  }
  return (beta + softplus(constant(0))) * (expm1(min(x, constant(3))) - x) + beta * x;
}

Bounded clamped_swiglu(Bounded gate, Bounded up, const Constants& constants) {
  const double alpha = constants[0];
  const double limit = constants[1];
  return over_ends(min(gate, limit), alpha / 2, [&](Bounded x) { return x * sigmoid(alpha * x); }) *
         (clamp(up, -limit, limit) + 1);
}

Bounded limited_swiglu(Bounded gate, Bounded up, const Constants& constants) {
  const double limit = constants[0];
  return over_ends(min(gate, limit), 1, silu) * clamp(up, -limit, limit);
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
    if (ids[row].value >= 0) {
      at.inputs[1].read(static_cast<int64_t>(ids[row].value), bias);
      std::ranges::transform(x, bias, x.begin(), std::plus());
    }
    at.write(row, x);
  }
}

void arange(const Evaluation& at) {
  BoundedRow x;
  const Bounded start = at.real("start");
  const Bounded step = at.real("step");
  for (int64_t i = 0; i < at.output.shape[0]; ++i)
    x.push_back(start + step * static_cast<double>(i));
  at.write(0, x);
}

/// Cosines, then sines, and a zero if the length is odd.
void timestep_embedding(const Evaluation& at) {
  const BoundedRow times = at.inputs[0].read_all();
  const int64_t half = at.output.shape[0] / 2;
  const Bounded period(static_cast<double>(at.node.integer("max_period")), at.rounding);
  BoundedRow frequencies(half);
  for (int64_t i = 0; i < half; ++i)
    frequencies[i] = exp(-log(period) * static_cast<double>(i) / static_cast<double>(half));
  BoundedRow x(at.output.shape[0]);
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    for (int64_t i = 0; i < half; ++i) {
      const Bounded angle = times[row] * frequencies[i];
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
      {&ops::abs, each(abs)},
      {&ops::sgn, each(stepwise<sign_of>)},
      {&ops::neg, each([](B x) { return -x; })},
      {&ops::step, each(stepwise<unit_step>)},
      {&ops::tanh, each(tanh)},
      {&ops::elu, each(elu)},
      {&ops::relu, each(relu)},
      {&ops::sigmoid, each(sigmoid)},
      {&ops::gelu, each(gelu)},
      {&ops::gelu_quick, each(gelu_quick)},
      {&ops::gelu_erf, each(gelu_erf)},
      {&ops::silu, each(silu)},
      {&ops::hardswish, each(hard_swish)},
      {&ops::hardsigmoid, each(hard_sigmoid)},
      {&ops::exp, each(exp)},
      {&ops::expm1, each(expm1)},
      {&ops::softplus, each(softplus)},
      {&ops::floor, each(stepwise<std::floor>)},
      {&ops::ceil, each(stepwise<std::ceil>)},
      {&ops::round, each(stepwise<std::round>)},
      {&ops::trunc, each(stepwise<std::trunc>)},
      {&ops::sqr, each(square)},
      {&ops::sqrt, each(sqrt)},
      {&ops::log, each(log)},
      {&ops::sin, each(sin)},
      {&ops::cos, each(cos)},
      {&ops::xielu, each(xielu, {"alpha_n", "alpha_p", "beta", "eps"})},
      {&ops::leaky_relu, each([](B x, const Constants& c) { return relu(x) + c[0] * min(x, 0); },
                              {"negative_slope"})},
      {&ops::scale,
       each([](B x, const Constants& c) { return c[0] * x + c[1]; }, {"scale", "bias"})},
      {&ops::clamp,
       each([](B x, const Constants& c) { return clamp(x, c[0], c[1]); }, {"min", "max"})},
      {&ops::reglu, each_gated(relu)},
      {&ops::geglu, each_gated(gelu)},
      {&ops::swiglu, each_gated(silu)},
      {&ops::swiglu_oai, each_gated(clamped_swiglu, {"alpha", "limit"})},
      {&ops::swiglu_clamp, each_gated(limited_swiglu, {"limit"})},
      {&ops::geglu_erf, each_gated(gelu_erf)},
      {&ops::geglu_quick, each_gated(gelu_quick)},
      {&ops::add, add},
      {&ops::add1, add},
      {&ops::sub, each_pair([](B a, B b) { return a - b; })},
      {&ops::mul, each_pair([](B a, B b) { return a * b; })},
      {&ops::div, each_pair([](B a, B b) { return a / b; })},
      {&ops::add_id, add_by_id},
      {&ops::arange, arange},
      {&ops::timestep_embedding, timestep_embedding},
  };
}

}  // namespace test_ops
