#include "reference/reduction/norms.hpp"

namespace test_ops {
namespace {

/// The largest error of a row's sum, relative to the sum of its terms' sizes.
double row_sum_error(const Evaluation& at) {
  return at.rounding == nullptr ? 0 : at.rounding->sum_error(at.output.shape[0]);
}

template <typename Term>
Bounded unrounded_mean(const BoundedRow& x, Term term) {
  Bounded sum;
  for (const Bounded& value : x) sum = sum + term(unrounded(value));
  return sum / static_cast<double>(x.size());
}

Bounded mean_square(const BoundedRow& x) {
  return unrounded_mean(x, [](Bounded value) { return square(value); });
}

/// Divides a row by the root of a sum of squares. Every term of that has one sign, so all its
/// errors are relative, and the root halves them. Then come a fast reciprocal root and a product.
void write_divided(const Evaluation& at, int64_t row, BoundedRow& x, Bounded root) {
  const double unit = at.rounding == nullptr ? 0 : at.rounding->arithmetic.unit();
  Bounded factor = widened(1 / root, row_sum_error(at) / 2 + 8 * unit);
  factor.rounding = at.rounding;
  for (Bounded& value : x) value = value * factor;
  at.write(row, x);
}

void rms_norm(const Evaluation& at) {
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read(row, x);
    write_divided(at, row, x, sqrt(mean_square(x) + at.node.number(0)));
  }
}

void l2_norm(const Evaluation& at) {
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read(row, x);
    const Bounded length = sqrt(mean_square(x) * static_cast<double>(x.size()));
    write_divided(at, row, x, max(length, at.node.number(0)));
  }
}

void layer_norm(const Evaluation& at) {
  const bool one_pass = at.rounding != nullptr && at.rounding->approximations.one_pass_variance;
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read(row, x);
    const Bounded true_mean = unrounded_mean(x, std::identity());
    const double mean_error =
        row_sum_error(at) * unrounded_mean(x, [](Bounded value) { return abs(value); }).high;
    // mean(x^2) - mean^2 cancels, and keeps the errors of both terms.
    const double cancellation = one_pass ? 3 * row_sum_error(at) * mean_square(x).high : 0;
    // Deviations from a mean that is off have squares that are larger by the square of that.
    Bounded variance = unrounded_mean(x, [&](Bounded value) { return square(value - true_mean); });
    variance.high += mean_error * mean_error;
    variance = max(widened(variance, 0, cancellation), 0);
    for (Bounded& value : x) value = value - widened(true_mean, 0, mean_error);
    write_divided(at, row, x, sqrt(variance + at.node.number(0)));
  }
}

}  // namespace

Formulas norm_formulas() {
  return {{"RMS_NORM", rms_norm}, {"L2_NORM", l2_norm}, {"NORM", layer_norm}};
}

}  // namespace test_ops
