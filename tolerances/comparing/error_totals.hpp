#pragma once

#include "tolerances/judge.hpp"

namespace test_ops {

double finite_energy(std::span<const double> values);

/// How far one output is off. Zero where both hold the same infinity, or both NaN.
double difference(double got, double expected, const Limits& limits, size_t index);

/// Adds up the errors of a sample's outputs, which may come in several parts.
class ErrorTotals {
 public:
  /// `limits` are those of this part.
  void add(const Values& got, const Values& expected, const Limits& limits);
  /// In place of the parts' limits on their total.
  void limit_nmse(double threshold) { allowed_energy_ = threshold * energy_; }

  bool has_wrong_output() const { return non_finite_ || !within_; }
  /// Without what it holds for each output.
  Verdict verdict() const;

 private:
  void add_each(const Values& got, const Values& expected, const Limits& limits, size_t first,
                size_t count);
  void find_finest(std::span<const double> expected, std::span<const double> limits);

  /// The least share of an output that its limit is. The search ends at the usual resolution.
  double finest_ = INFINITY;
  double error_energy_ = 0;
  double energy_ = 0;
  double allowed_energy_ = 0;
  double typical_energy_ = 0;
  int64_t unlimited_ = 0;
  bool non_finite_ = false;
  bool within_ = true;
  bool zero_within_ = true;
};

}  // namespace test_ops
