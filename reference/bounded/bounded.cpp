#include "reference/bounded/bounded.hpp"

#include <functional>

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

}  // namespace

Bounded widened(Bounded x, double relative, double absolute) {
  // Written as factors, so that an infinite end stays what it is.
  x.low = x.low * (x.low > 0 ? 1 - relative : 1 + relative) - absolute;
  x.high = x.high * (x.high > 0 ? 1 + relative : 1 - relative) + absolute;
  return x;
}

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

Bounded operator+(Bounded a, Bounded b) {
  share_rounding(a, b);
  return rounded({a.value + b.value, a.low + b.low, a.high + b.high, a.rounding});
}

Bounded operator-(Bounded a, Bounded b) {
  return a + -b;
}

Bounded operator*(Bounded a, Bounded b) {
  share_rounding(a, b);
  return rounded(over_corners(a, b, std::multiplies()));
}

Bounded operator/(Bounded a, Bounded b) {
  share_rounding(a, b);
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

Bounded square(Bounded x) {
  return rounded(rising(abs(x), [](double size) { return size * size; }));
}

Bounded abs(Bounded x) {
  return {std::abs(x.value), std::max({x.low, -x.high, 0.0}), x.size(), x.rounding};
}

Bounded min(Bounded a, Bounded b) {
  return -max(-a, -b);
}

Bounded max(Bounded a, Bounded b) {
  share_rounding(a, b);
  return {std::max(a.value, b.value), std::max(a.low, b.low), std::max(a.high, b.high), a.rounding};
}

}  // namespace test_ops
