#pragma once

#include <deque>

#include "reference/formula.hpp"

namespace test_ops {

/// The state of one head of a linear recurrence: a matrix, each row s of which becomes
///   s * decay + value[row] * key + (s . probe) * feedback.
///
/// Intervals would grow at each step even where errors really shrink. So the error of a row is held
/// in an ellipsoid, which each step maps as it maps the state, and then widens by its own rounding.
class Recurrence {
 public:
  struct Step {
    BoundedRow decay;
    BoundedRow key;
    BoundedRow value;
    /// Both empty if a row does not feed back into itself.
    BoundedRow probe{};
    BoundedRow feedback{};
  };

  Recurrence(const BoundedRow& state, int64_t lanes, const Rounding* rounding);

  void advance(const Step& step);
  /// Each row's product with a query.
  BoundedRow read(const BoundedRow& query) const;
  Bounded at(int64_t row, int64_t lane) const;

 private:
  bool keeps_bounds() const { return rounding_ != nullptr && !rounding_->is_kernel; }
  /// For each lane, what a unit of the state adds to the error of its product with `x`.
  Values dot_errors(const BoundedRow& x) const;
  /// The length of the largest error that the step's own rounding gives a row.
  double step_error(const Step& step, const Values& probed) const;
  void sum_logarithms(const Step& step);
  void map_errors(const Step& step);
  void widen_errors(double length);
  /// The matrix of the ellipsoid, times x.
  Values errors_times(const Values& x) const;

  int64_t lanes_;
  int64_t rows_;
  const Rounding* rounding_;
  /// Lane after lane, so that a loop over the rows vectorizes.
  Values state_;
  /// The error along x is at most sqrt(x' E x), with E the sum of this diagonal and this matrix.
  Values diagonal_;
  /// Empty until a step has feedback.
  Values coupled_;
  /// A factor of that matrix, which the next step applies as it passes over it anyway.
  double coupled_gain_ = 1;
  /// The size of the logarithm of each lane's decay, for the tokens that may share a chunk.
  std::deque<Values> recent_logarithms_;
  Values logarithm_sums_;
};

}  // namespace test_ops
