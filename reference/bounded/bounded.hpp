#pragma once

#include <functional>
#include <vector>

#include "reference/bounded/rounding.hpp"

namespace test_ops {

/// A true value, and the interval in which a kernel's value for it must lie. Each operation widens
/// the interval by what its rounding allows, so one formula gives both the answer and the limit.
/// An end is infinite where a kernel's value may overflow.
struct Bounded {
  double value;
  double low;
  double high;
  /// Null for a constant, and where only the true value is wanted.
  const Rounding* rounding;
  /// Its index on the Tape while a derivative is taken; 0 for what depends on no variable.
  int32_t step = 0;

  Bounded(double exact = 0, const Rounding* by = nullptr)
      : value(exact), low(exact), high(exact), rounding(by) {}
  Bounded(double truth, double least, double most, const Rounding* by)
      : value(truth), low(least), high(most), rounding(by) {}
  // A copy in wide pieces stalls the processor if the members have only just been written.
  Bounded(const Bounded& x)
      : value(x.value), low(x.low), high(x.high), rounding(x.rounding), step(x.step) {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  Bounded& operator=(const Bounded& x) {
    value = x.value;
    low = x.low;
    high = x.high;
    rounding = x.rounding;
    step = x.step;
    return *this;
  }

  bool is_exact() const { return low == high; }
  bool is_point() const { return low == value && high == value; }
  /// The largest size in the interval.
  double size() const { return std::max(std::abs(low), std::abs(high)); }
  /// How far a kernel's value may be from the true one.
  double error() const { return is_exact() ? 0 : std::max(high - value, value - low); }
};

using BoundedRow = std::vector<Bounded>;

/// The same number, through which no gradient flows.
[[gnu::always_inline]] inline Bounded untraced(Bounded x) {
  x.step = 0;
  return x;
}

/// With a further error, relative to each end and absolute.
[[gnu::always_inline]] inline Bounded widened(Bounded x, double relative, double absolute = 0) {
  // Written as factors, so that an infinite end stays what it is, and with no branch on a sign.
  x.low = x.low * (1 - std::copysign(relative, x.low)) - absolute;
  x.high = x.high * (1 + std::copysign(relative, x.high)) + absolute;
  return x;
}

struct Interval {
  double low;
  double high;
};
/// An interval that is rounded where an end may underflow or overflow.
Interval rounded_near_limits(Interval x, const Rounding& rounding, const FloatFormat& format);

/// As a kernel may hold it: rounded to the format, or not. Every step of a formula comes here, so
/// no Bounded leaves the registers.
[[gnu::always_inline]] inline Bounded rounded_to(Bounded x, const FloatFormat& format) {
  if (x.rounding == nullptr) return x;
  if (x.rounding->is_kernel) return {format.nearest(x.value), x.rounding};
  const double largest = format.largest();
  const auto narrow = static_cast<float>(x.low);
  if (x.is_exact() && narrow == x.low && format.holds(narrow) && x.size() <= largest) return x;
  const Interval exact{x.low, x.high};
  x = widened(x, format.worst_error());
  if (std::abs(exact.low) < format.smallest_normal ||
      std::abs(exact.high) < format.smallest_normal || x.high > largest || x.low < -largest) {
    const Interval ends = rounded_near_limits(exact, *x.rounding, format);
    x.low = ends.low;
    x.high = ends.high;
  }
  return x;
}
/// The same for the format of its arithmetic.
[[gnu::always_inline]] inline Bounded rounded(Bounded x) {
  return x.rounding == nullptr ? x : rounded_to(x, x.rounding->arithmetic);
}
/// For the steps whose rounding a formula allows for all at once, with `widened`.
[[gnu::always_inline]] inline Bounded unrounded(Bounded x) {
  x.rounding = nullptr;
  return x;
}

/// Whether an operation on these two has nothing to round or to record. Most are such, so they are
/// worked out inline.
inline bool are_plain(const Bounded& a, const Bounded& b) {
  return a.rounding == nullptr && b.rounding == nullptr && a.step == 0 && b.step == 0;
}
/// For an operation whose extremes lie at the corners. One that is NaN, such as 0 * inf, is left
/// out.
template <typename Operation>
[[gnu::always_inline]] inline Bounded over_corners(const Bounded& a, const Bounded& b,
                                                   Operation operation) {
  const double value = operation(a.value, b.value);
  double low = value;
  double high = value;
  for (const double corner : {operation(a.low, b.low), operation(a.low, b.high),
                              operation(a.high, b.low), operation(a.high, b.high)}) {
    low = std::min(low, corner);
    high = std::max(high, corner);
  }
  return {value, low, high, a.rounding};
}

/// Whether neither is a constant beside the other, and neither is on the Tape.
inline bool are_alike(const Bounded& a, const Bounded& b) {
  return a.rounding == b.rounding && (a.step | b.step) == 0;
}
Bounded sum_of_unlike(Bounded a, Bounded b);
Bounded product_of_unlike(Bounded a, Bounded b);

[[gnu::always_inline]] inline Bounded rounded_sum(const Bounded& a, const Bounded& b) {
  if (!are_alike(a, b)) return sum_of_unlike(a, b);
  return rounded({a.value + b.value, a.low + b.low, a.high + b.high, a.rounding});
}
[[gnu::always_inline]] inline Bounded rounded_product(const Bounded& a, const Bounded& b) {
  if (!are_alike(a, b)) return product_of_unlike(a, b);
  return rounded(over_corners(a, b, std::multiplies()));
}
Bounded traced_negation(Bounded x);

[[gnu::always_inline]] inline Bounded operator-(const Bounded& x) {
  return x.step == 0 ? Bounded(-x.value, -x.high, -x.low, x.rounding) : traced_negation(x);
}
[[gnu::always_inline]] inline Bounded operator+(const Bounded& a, const Bounded& b) {
  if (!are_plain(a, b)) return rounded_sum(a, b);
  return {a.value + b.value, a.low + b.low, a.high + b.high, nullptr};
}
[[gnu::always_inline]] inline Bounded operator-(const Bounded& a, const Bounded& b) {
  return a + -b;
}
[[gnu::always_inline]] inline Bounded operator*(const Bounded& a, const Bounded& b) {
  return are_plain(a, b) && a.is_exact() && b.is_exact() ? a.value * b.value
                                                         : rounded_product(a, b);
}
Bounded operator/(Bounded a, Bounded b);
Bounded rounded_square(Bounded x);
inline Bounded square(Bounded x) {
  return are_plain(x, x) && x.is_point() ? x.value * x.value : rounded_square(x);
}

/// For a value that kernels compute in two ways, which round differently.
[[gnu::always_inline]] inline Bounded either(Bounded one, Bounded other) {
  one.low = std::min(one.low, other.low);
  one.high = std::max(one.high, other.high);
  return one;
}

// These never round.
Bounded abs(Bounded x);
Bounded min(Bounded a, Bounded b);
Bounded max(Bounded a, Bounded b);
inline Bounded clamp(Bounded x, double least, double most) {
  return max(min(x, most), least);
}

/// A function that never falls, and adds no error. No gradient flows through it.
template <typename Function>
Bounded rising(Bounded x, Function function) {
  if (x.is_point()) return {function(x.value), x.rounding};
  return {function(x.value), function(x.low), function(x.high), x.rounding};
}

}  // namespace test_ops
