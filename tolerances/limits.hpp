#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "reference/vector_math.hpp"

namespace test_ops {

/// How far a correct backend may be from the reference on one sample.
struct Limits {
  /// For each output; empty if only the total is limited.
  std::vector<double> element;
  /// For the sum of the squared errors.
  double energy = 0;
  /// The model's mean of that sum, were the backend to use all that its contract allows.
  double typical_energy = 0;
  /// Whether a zero must have the right sign too.
  bool bit_for_bit = false;
};

/// The reference's outputs, and their limits.
struct Expectation {
  std::vector<double> outputs;
  Limits limits;
};

/// Takes those of some successive outputs, and the index of the first.
using ExpectationSink = std::function<void(int64_t first, const Expectation& run)>;

/// In place of an element's limit, where the contract allows any value.
inline constexpr double no_limit = -1;

/// In place of the limit of an element that may overflow or not. It must have the sign of the true
/// value, and at least this size, which is near the end of a format's range.
inline double at_least(double size) {
  constexpr double half_of_f16_range = 32752;
  return size >= half_of_f16_range && size < INFINITY ? -size : no_limit;
}

/// Whether such an output can be told from a wrong one.
inline bool is_limited(double limit) {
  return limit != no_limit && limit != INFINITY;
}

/// A correct backend fails a sample this rarely. The element limits and each energy bound get an
/// eighth of it.
inline constexpr double false_alarm_probability = 1e-10;

/// How many standard deviations the worst of `count` sub-Gaussian errors may reach.
inline double element_sigmas(size_t count) {
  return std::sqrt(2 * std::log(16 * static_cast<double>(count) / false_alarm_probability));
}

/// Bounds a sum of squared sub-Gaussian errors that come in independent clusters.
class EnergyBound {
 public:
  /// `concentration` is the share of the cluster's variance that may lie in one direction: 1 if
  /// its errors may all move together.
  void add_cluster(double variance, double concentration = 1) {
    total_ += variance;
    squares_ += concentration * variance * variance;
    largest_ = std::max(largest_, concentration * variance);
  }

  /// Several at once, by the sum, the sum of the squares and the largest of their variances.
  void add_clusters(double total, double squares, double largest) {
    total_ += total;
    squares_ += squares;
    largest_ = std::max(largest_, largest);
  }

  double mean() const { return total_; }

  /// The square root of the limit, since the norms of errors from several sources add.
  double norm() const {
    const double exponent = std::log(8 / false_alarm_probability);
    return std::sqrt(total_ + 2 * std::sqrt(squares_ * exponent) + 2 * largest_ * exponent);
  }

 private:
  double total_ = 0;
  double squares_ = 0;
  double largest_ = 0;
};

inline double square(double value) {
  return value * value;
}

/// For a model in which every output may be at its limit at once.
inline double worst_case_energy(const std::vector<double>& element) {
  return sum_in_lanes(element.size(),
                      [&](size_t i) { return element[i] < 0 ? 0 : square(element[i]); });
}

inline Limits worst_case_limits(std::vector<double> element) {
  const double energy = worst_case_energy(element);
  return {std::move(element), energy};
}

}  // namespace test_ops
