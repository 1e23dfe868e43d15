#include "reference/bounded/bounded.hpp"

#include <functional>

#include "reference/bounded/tape.hpp"

namespace test_ops {
namespace {

/// Kernels divide by multiplying with a fast reciprocal.
constexpr double division_ulps = 2;

/// Gives both the rounding of the one that is no constant, by which a constant is rounded too.
[[gnu::always_inline]] inline void share_rounding(Bounded& a, Bounded& b) {
  if (a.rounding == b.rounding) return;
  Bounded& constant = a.rounding == nullptr ? a : b;
  constant.rounding = a.rounding == nullptr ? b.rounding : a.rounding;
  constant = rounded(constant);
}

[[gnu::always_inline]] inline Bounded divided(const Bounded& a, const Bounded& b) {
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

Interval rounded_near_limits(Interval x, const Rounding& rounding, const FloatFormat& format) {
  Bounded result = widened({0, x.low, x.high, nullptr}, format.worst_error());
  // Rounding never changes a sign.
  const double underflow = rounding.underflow(format);
  if (std::abs(x.low) < format.smallest_normal)
    result.low = x.low >= 0 ? std::max(x.low - underflow, 0.0) : x.low - underflow;
  if (std::abs(x.high) < format.smallest_normal)
    result.high = x.high <= 0 ? std::min(x.high + underflow, 0.0) : x.high + underflow;
  if (result.high > format.largest()) result.high = INFINITY;
  if (result.low < -format.largest()) result.low = -INFINITY;
  return {result.low, result.high};
}

Bounded traced_negation(Bounded x) {
  return Tape::record(-untraced(x), x, -1);
}

Bounded sum_of_unlike(Bounded a, Bounded b) {
  share_rounding(a, b);
  if (are_alike(a, b)) return rounded_sum(a, b);
  return Tape::record(rounded_sum(untraced(a), untraced(b)), a, 1, b, 1);
}

Bounded product_of_unlike(Bounded a, Bounded b) {
  share_rounding(a, b);
  if (are_alike(a, b)) return rounded_product(a, b);
  return Tape::record(rounded_product(untraced(a), untraced(b)), a, b, b, a);
}

Bounded operator/(Bounded a, Bounded b) {
  share_rounding(a, b);
  const Bounded quotient = divided(a, b);
  if (a.step == 0 && b.step == 0) return quotient;
  return Tape::record(quotient, a, divided({1, b.rounding}, b), b, -divided(quotient, b));
}

Bounded rounded_square(Bounded x) {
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
