#include "reference/bounded/bounded.hpp"

#include <functional>

#include "reference/bounded/tape.hpp"

namespace test_ops {
namespace {

/// Kernels divide by multiplying with a fast reciprocal.
constexpr double division_ulps = 2;

/// Gives both the rounding of the one that is no constant, by which a constant is rounded too.
void share_rounding(Bounded& a, Bounded& b) {
  if (a.rounding == b.rounding) return;
  Bounded& constant = a.rounding == nullptr ? a : b;
  constant.rounding = a.rounding == nullptr ? b.rounding : a.rounding;
  constant = rounded(constant);
}

/// For an operation whose extremes lie at the corners. One that is NaN, such as 0 * inf, is left
/// out.
template <typename Operation>
Bounded over_corners(Bounded a, Bounded b, Operation operation) {
  Bounded result(operation(a.value, b.value), a.rounding);
  for (const double corner : {operation(a.low, b.low), operation(a.low, b.high),
                              operation(a.high, b.low), operation(a.high, b.high)}) {
    result.low = corner < result.low ? corner : result.low;
    result.high = corner > result.high ? corner : result.high;
  }
  return result;
}

Bounded divided(Bounded a, Bounded b) {
  if (!b.is_exact() && b.low <= 0 && b.high >= 0)
    return {a.value / b.value, -INFINITY, INFINITY, a.rounding};
  Bounded quotient = over_corners(a, b, std::divides());
  if (a.rounding == nullptr) return quotient;
  if (b.size() * f32_format.smallest_normal > 1) {
    // The reciprocal is subnormal, and may vanish.
    quotient.low = std::min(quotient.low, 0.0);
    quotient.high = std::max(quotient.high, 0.0);
  }
  return rounded(widened(quotient, 2 * division_ulps * f32_format.unit()));
}

/// 1 where a is the larger and 0 where it is not. A kernel may go either way if they overlap.
Bounded is_above(const Bounded& a, const Bounded& b) {
  return {a.value > b.value ? 1.0 : 0.0, a.low > b.high ? 1.0 : 0.0, a.high >= b.low ? 1.0 : 0.0,
          nullptr};
}

}  // namespace

Bounded rounded_to(Bounded x, const FloatFormat& format) {
  if (x.rounding == nullptr) return x;
  if (x.rounding->is_kernel) return {format.nearest(x.value), x.rounding};
  const auto narrow = static_cast<float>(x.low);
  if (x.is_exact() && narrow == x.low && format.holds(narrow) && x.size() <= format.largest())
    return x;
  Bounded result = widened(x, format.worst_error());
  // Rounding never changes a sign.
  const double underflow = x.rounding->underflow(format);
  if (std::abs(x.low) < format.smallest_normal)
    result.low = x.low >= 0 ? std::max(x.low - underflow, 0.0) : x.low - underflow;
  if (std::abs(x.high) < format.smallest_normal)
    result.high = x.high <= 0 ? std::min(x.high + underflow, 0.0) : x.high + underflow;
  if (result.high > format.largest()) result.high = INFINITY;
  if (result.low < -format.largest()) result.low = -INFINITY;
  return result;
}

Bounded rounded(Bounded x) {
  return x.rounding == nullptr ? x : rounded_to(x, x.rounding->arithmetic);
}

Bounded traced_negation(const Bounded& x) {
  return Tape::record(-untraced(x), x, -1);
}

Bounded rounded_sum(Bounded a, Bounded b) {
  share_rounding(a, b);
  const Bounded sum = rounded({a.value + b.value, a.low + b.low, a.high + b.high, a.rounding});
  return a.step == 0 && b.step == 0 ? sum : Tape::record(sum, a, 1, b, 1);
}

Bounded rounded_product(Bounded a, Bounded b) {
  share_rounding(a, b);
  const Bounded product = rounded(over_corners(a, b, std::multiplies()));
  return a.step == 0 && b.step == 0 ? product : Tape::record(product, a, b, b, a);
}

Bounded operator/(Bounded a, Bounded b) {
  share_rounding(a, b);
  const Bounded quotient = divided(a, b);
  if (a.step == 0 && b.step == 0) return quotient;
  return Tape::record(quotient, a, divided({1, b.rounding}, b), b, -divided(quotient, b));
}

Bounded square(Bounded x) {
  const Bounded result = rounded(rising(abs(untraced(x)), [](double size) { return size * size; }));
  return with_slope(result, x, [](Bounded at) { return 2 * at; });
}

Bounded abs(Bounded x) {
  return with_slope({std::abs(x.value), std::max({x.low, -x.high, 0.0}), x.size(), x.rounding}, x,
                    [](Bounded at) { return 2 * is_above(at, 0) - 1; });
}

Bounded min(Bounded a, Bounded b) {
  return -max(-a, -b);
}

Bounded max(Bounded a, Bounded b) {
  share_rounding(a, b);
  const Bounded larger(std::max(a.value, b.value), std::max(a.low, b.low), std::max(a.high, b.high),
                       a.rounding);
  if (a.step == 0 && b.step == 0) return larger;
  return Tape::record(larger, a, 1 - is_above(b, a), b, is_above(b, a));
}

}  // namespace test_ops
