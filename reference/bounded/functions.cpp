#include "reference/bounded/functions.hpp"

#include <numbers>

#include "reference/bounded/tape.hpp"

namespace test_ops {
namespace {

/// What CUDA documents for its fast logarithm and sine, and for its fast tanh, rounded up.
constexpr double fast_absolute_error = 0x1p-21;
constexpr double fast_tanh_error = 0x1.1p-11;

/// The usual polynomial is good to 1.5e-7, and is subtracted from 1 after several roundings.
constexpr double fast_erf_error = 0x1p-20;

/// A rational function and a reciprocal by two steps of Newton's method are off by up to 2.4e-5.
constexpr double fast_sigmoid_error = 0x1p-15;

Approximations allowed(const Bounded& x) {
  return x.rounding == nullptr ? Approximations{} : x.rounding->approximations;
}

double function_error(const Bounded& x) {
  return x.rounding == nullptr ? 0 : 2 * x.rounding->function_ulps * f32_format.unit();
}

/// The result of a library's function.
[[gnu::always_inline]] inline Bounded approximated(Bounded y, double relative = 0,
                                                   double absolute = 0) {
  return rounded(widened(y, function_error(y) + relative, absolute));
}

/// An argument that may have been rounded below zero is taken as zero.
Bounded not_negative(Bounded x) {
  return x.value < 0 ? x : max(untraced(x), 0);
}

Bounded wave(Bounded x, double value) {
  const double slope_bound = std::max(x.high - x.value, x.value - x.low);
  const double fast = allowed(x).fast_sine ? fast_absolute_error * (1 + x.size() / 2) : 0;
  return approximated({value, x.rounding}, 0, std::min(slope_bound + fast, 2.0));
}

}  // namespace

Bounded exp(Bounded x) {
  // Kernels multiply the argument by log2(e) first.
  if (x.rounding != nullptr) x = widened(x, 3 * x.rounding->arithmetic.unit());
  const Bounded y = approximated(rising(x, [](double v) { return std::exp(v); }));
  return x.step == 0 ? y : Tape::record(y, x, y);
}

Bounded expm1(Bounded x) {
  const Bounded y = rising(x, [](double v) { return std::expm1(v); });
  return with_slope(allowed(x).from_exp ? either(y, exp(untraced(x)) - 1) : approximated(y), x,
                    [](Bounded at) { return exp(at); });
}

Bounded log(Bounded x) {
  const Bounded y = approximated(rising(not_negative(x), [](double v) { return std::log(v); }), 0,
                                 allowed(x).fast_log ? fast_absolute_error : 0);
  return with_slope(y, x, [](Bounded at) { return 1 / at; });
}

Bounded sqrt(Bounded x) {
  const Bounded y = approximated(rising(not_negative(x), [](double v) { return std::sqrt(v); }));
  return x.step == 0 ? y : Tape::record(y, x, 0.5 / y);
}

Bounded tanh(Bounded x) {
  const double cancelled =
      allowed(x).from_exp ? function_error(x) + 4 * x.rounding->arithmetic.unit() : 0;
  Bounded y = approximated(rising(x, [](double v) { return std::tanh(v); }),
                           allowed(x).fast_tanh ? fast_tanh_error : 0, cancelled);
  if (allowed(x).fast_sigmoid) y = either(y, 2 * sigmoid(2 * untraced(x)) - 1);
  return x.step == 0 ? y : Tape::record(y, x, 1 - square(y));
}

Bounded erf(Bounded x) {
  const Bounded y = approximated(rising(x, [](double v) { return std::erf(v); }), 0,
                                 allowed(x).fast_erf ? fast_erf_error : 0);
  return with_slope(y, x,
                    [](Bounded at) { return 2 * std::numbers::inv_sqrtpi * exp(-square(at)); });
}

Bounded erfc(Bounded x) {
  return with_slope(approximated(rising(-untraced(x), [](double v) { return std::erfc(-v); })), x,
                    [](Bounded at) { return -2 * std::numbers::inv_sqrtpi * exp(-square(at)); });
}

Bounded sin(Bounded x) {
  return with_slope(wave(x, std::sin(x.value)), x, [](Bounded at) { return cos(at); });
}

Bounded cos(Bounded x) {
  return with_slope(wave(x, std::cos(x.value)), x, [](Bounded at) { return -sin(at); });
}

Bounded sigmoid(Bounded x) {
  const Bounded y = 1 / (1 + exp(-x));
  if (!allowed(x).fast_sigmoid) return y;
  // It is cut off just before its values would be subnormal.
  return widened(y, fast_sigmoid_error, 2 * f32_format.smallest_normal);
}

Bounded softplus(Bounded x) {
  // From 20 on, the logarithm is x to within f32, so no kernel needs to overflow.
  if (x.value > 20) return x + exp(-x);
  const Bounded power = exp(x);
  const Bounded accurate = approximated(rising(power, [](double v) { return std::log1p(v); }));
  // Adding 1 loses a small power, even in double.
  Bounded y = either(log(1 + power), accurate);
  y.value = accurate.value;
  return y;
}

Bounded looked_up(Bounded x, Bounded (*function)(Bounded)) {
  if (!allowed(x).f16_table) return function(x);
  // An argument past the table's range is no excuse for an infinity.
  const auto in_table = [](Bounded y) {
    return widened(y, f16_format.unit(), y.rounding->underflow(f16_format));
  };
  return in_table(function(in_table(x)));
}

}  // namespace test_ops
