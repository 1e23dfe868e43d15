#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

// Arithmetic in double without calls or branches, so that loops over it vectorize. The functions
// are good to a few units in the last place.
namespace test_ops {

/// exp(x) = power * (1 + excess), where the power is one of two.
struct SplitExponential {
  double power;
  double excess;

  /// For x from -708 to 0.
  explicit SplitExponential(double x) {
    // Adding 1.5 * 2^52 leaves the nearest integer in the low bits.
    constexpr double shift = 0x1.8p52 + 1023;
    const double shifted = x * std::numbers::log2e + shift;
    const double halvings = shifted - shift;
    power = std::bit_cast<double>(std::bit_cast<uint64_t>(shifted) << 52);
    // The first part of ln(2) has so few bits that its product is exact.
    const double r = (x - halvings * 0x1.62e42feep-1) - halvings * 0x1.a39ef35793c76p-33;
    // The Taylor series, in pairs of terms that do not wait for each other.
    const double r2 = r * r;
    const double r4 = r2 * r2;
    const auto four_terms = [&](double n, double first) {
      const double second = first / (n + 1);
      const double third = second / (n + 2);
      return (first + second * r) + (third + third / (n + 3) * r) * r2;
    };
    excess = r + r2 * (four_terms(2, 1.0 / 2) +
                       r4 * (four_terms(6, 1.0 / 720) + r4 * four_terms(10, 1.0 / 3628800)));
  }
};

/// For x of at most 0. Results below the normal range are 0.
inline double exp_of_negative(double x) {
  const SplitExponential y(x < -708 ? -708 : x);
  return x < -708 ? 0 : y.power * (1 + y.excess);
}

inline double vector_tanh(double x) {
  const double size = std::abs(x);
  const SplitExponential y(size > 32 ? -64 : -2 * size);
  const double less_one = y.power * y.excess + (y.power - 1);
  return std::copysign(less_one / (2 + less_one), x);
}

/// Combines term(0) to term(count - 1), in an order that is the same on every processor.
template <typename Term, typename Combine>
double reduce_in_lanes(size_t count, double start, Term term, Combine combine) {
  constexpr size_t width = 16;
  std::array<double, width> lanes;
  lanes.fill(start);
  size_t i = 0;
  for (; i + width <= count; i += width) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < width; ++lane) lanes[lane] = combine(lanes[lane], term(i + lane));
  }
  for (; i < count; ++i) start = combine(start, term(i));
  if (count < width) return start;
  for (size_t half = width / 2; half > 0; half /= 2) {
    for (size_t lane = 0; lane < half; ++lane)
      lanes[lane] = combine(lanes[lane], lanes[lane + half]);
  }
  return combine(start, lanes[0]);
}

template <typename Term>
double sum_in_lanes(size_t count, Term term) {
  return reduce_in_lanes(count, 0, term, [](double a, double b) { return a + b; });
}

/// Passes over any NaN.
template <typename Term>
double largest_in_lanes(size_t count, double least, Term term) {
  return reduce_in_lanes(count, least, term, [](double a, double b) { return b > a ? b : a; });
}

}  // namespace test_ops
