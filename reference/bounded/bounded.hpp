#pragma once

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
  /// Its place on the Tape while a derivative is taken; 0 for what depends on no variable.
  int32_t step = 0;

  Bounded(double exact = 0, const Rounding* by = nullptr)
      : value(exact), low(exact), high(exact), rounding(by) {}
  Bounded(double truth, double least, double most, const Rounding* by)
      : value(truth), low(least), high(most), rounding(by) {}

  bool is_exact() const { return low == high; }
  /// The largest size in the interval.
  double size() const { return std::max(std::abs(low), std::abs(high)); }
  /// How far a kernel's value may be from the true one.
  double error() const { return is_exact() ? 0 : std::max(high - value, value - low); }
};

using BoundedRow = std::vector<Bounded>;

/// The same number, through which no gradient flows.
inline Bounded untraced(Bounded x) {
  x.step = 0;
  return x;
}

/// With a further error, relative to each end and absolute.
inline Bounded widened(Bounded x, double relative, double absolute = 0) {
  // Written as factors, so that an infinite end stays what it is.
  x.low = x.low * (x.low > 0 ? 1 - relative : 1 + relative) - absolute;
  x.high = x.high * (x.high > 0 ? 1 + relative : 1 - relative) + absolute;
  return x;
}
/// As a kernel may hold it: rounded to the format, or not.
Bounded rounded_to(Bounded x, const FloatFormat& format);
/// The same for the format of its arithmetic.
Bounded rounded(Bounded x);
/// For the steps whose rounding a formula allows for all at once, with `widened`.
inline Bounded unrounded(Bounded x) {
  x.rounding = nullptr;
  return x;
}

/// Whether an operation on these two has nothing to round or to record. Most are such, so they are
/// worked out inline.
inline bool are_plain(const Bounded& a, const Bounded& b) {
  return a.rounding == nullptr && b.rounding == nullptr && a.step == 0 && b.step == 0;
}
Bounded rounded_sum(Bounded a, Bounded b);
Bounded rounded_product(Bounded a, Bounded b);
Bounded traced_negation(const Bounded& x);

inline Bounded operator-(const Bounded& x) {
  return x.step == 0 ? Bounded(-x.value, -x.high, -x.low, x.rounding) : traced_negation(x);
}
inline Bounded operator+(const Bounded& a, const Bounded& b) {
  if (!are_plain(a, b)) return rounded_sum(a, b);
  return {a.value + b.value, a.low + b.low, a.high + b.high, nullptr};
}
inline Bounded operator-(const Bounded& a, const Bounded& b) {
  return a + -b;
}
inline Bounded operator*(const Bounded& a, const Bounded& b) {
  return are_plain(a, b) && a.is_exact() && b.is_exact() ? a.value * b.value
                                                         : rounded_product(a, b);
}
Bounded operator/(Bounded a, Bounded b);
Bounded square(Bounded x);

/// For a value that kernels compute in two ways, which round differently.
inline Bounded either(Bounded one, Bounded other) {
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
  if (x.is_exact() && x.low == x.value) return {function(x.value), x.rounding};
  return {function(x.value), function(x.low), function(x.high), x.rounding};
}

}  // namespace test_ops
