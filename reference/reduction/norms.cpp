#include "reference/families.hpp"

namespace test_ops {
namespace {

/// The largest error of a row's sum, relative to the sum of its terms' sizes.
double row_sum_error(const Evaluation& at, const BoundedRow& x) {
  if (at.rounding == nullptr) return 0;
  double sum = 0;
  const bool are_units = std::ranges::all_of(x, [&](const Bounded& value) {
    sum += value.value;
    return value.is_point() && (value.value == 0 || std::abs(value.value) == 1);
  });
  return are_units && sum == 0 ? at.rounding->count_error(std::ssize(x))
                               : at.rounding->sum_error(std::ssize(x));
}

template <typename Term>
Bounded unrounded_mean(const BoundedRow& x, Term term) {
  Bounded sum;
  for (const Bounded& value : x) sum = sum + term(unrounded(value));
  return sum / static_cast<double>(x.size());
}

Bounded mean_square(const BoundedRow& x) {
  // Stored inputs are points, whose sum needs no intervals.
  double sum = 0;
  bool are_points = true;
  for (const Bounded& term : x) {
    sum += term.value * term.value;
    are_points = are_points && term.is_point() && term.step == 0;
  }
  if (are_points) return sum / static_cast<double>(x.size());
  return unrounded_mean(x, [](Bounded value) { return square(value); });
}

/// Divides a row by the root of a sum of squares. Every term of that has one sign, so all its
/// errors are relative, and the root halves them. Then come a fast reciprocal root and a product.
void divide(const Evaluation& at, BoundedRow& x, Bounded root, double sum_error) {
  const double unit = at.rounding == nullptr ? 0 : at.rounding->arithmetic.unit();
  Bounded factor = widened(1 / root, sum_error / 2 + 8 * unit);
  factor.rounding = at.rounding;
  for (Bounded& value : x) value = value * factor;
}

void rms_norm(const Evaluation& at, BoundedRow& x) {
  divide(at, x, sqrt(mean_square(x) + at.node.real("eps")), row_sum_error(at, x));
}

void l2_norm(const Evaluation& at, BoundedRow& x) {
  const Bounded length = sqrt(mean_square(x) * static_cast<double>(x.size()));
  const Bounded divisor = max(length, at.node.real("eps"));
  const FloatFormat format = StoredValue(at.inputs[0].type()).format();
  const double sum_error = row_sum_error(at, x);
  if (format == f32_format) return divide(at, x, divisor, sum_error);
  // PyTorch stores the length in the row's type, where it rounds and may overflow.
  Bounded stored = widened(untraced(divisor), sum_error);
  stored.rounding = at.rounding;
  divide(at, x, either(divisor, rounded_to(stored, format)), sum_error);
}

void layer_norm(const Evaluation& at, BoundedRow& x) {
  const bool one_pass = at.rounding != nullptr && at.rounding->approximations.one_pass_variance;
  const Bounded true_mean = unrounded_mean(x, std::identity());
  const double sum_error = row_sum_error(at, x);
  const double mean_error =
      sum_error * unrounded_mean(x, [](Bounded value) { return abs(value); }).high;
  // mean(x^2) - mean^2 cancels, and keeps the errors of both terms.
  const double cancellation = one_pass ? 3 * sum_error * mean_square(x).high : 0;
  // Deviations from a mean that is off have squares that are larger by the square of that.
  Bounded variance = unrounded_mean(x, [&](Bounded value) { return square(value - true_mean); });
  variance.high += mean_error * mean_error;
  variance = max(widened(variance, 0, cancellation), 0);
  for (Bounded& value : x) value = value - widened(true_mean, 0, mean_error);
  divide(at, x, sqrt(variance + at.node.real("eps")), sum_error);
}

Formula each_row(void (*normalize)(const Evaluation&, BoundedRow&)) {
  return [normalize](const Evaluation& at) {
    BoundedRow x;
    for (int64_t row = 0; row < at.output.rows(); ++row) {
      at.inputs[0].read(row, x);
      normalize(at, x);
      at.write(row, x);
    }
  };
}

/// The groups take the channels in equal shares that are rounded up, so the last may have fewer.
void group_norm(const Evaluation& at) {
  const auto [length, lines, channels, batches] = at.output.shape;
  const int64_t share =
      (channels + at.node.integer("num_groups") - 1) / at.node.integer("num_groups");
  BoundedRow line;
  for (int64_t first = 0; first < at.output.rows();) {
    const int64_t rows = lines * std::min(share, channels - first / lines % channels);
    BoundedRow group;
    for (int64_t row = 0; row < rows; ++row) {
      at.inputs[0].read(first + row, line);
      group.insert(group.end(), line.begin(), line.end());
    }
    layer_norm(at, group);
    for (auto start = group.begin(); start != group.end(); start += length)
      at.write(first++, {start, start + length});
  }
}

}  // namespace

Formulas norm_formulas() {
  return {{&ops::rms_norm, each_row(rms_norm)},
          {&ops::l2_norm, each_row(l2_norm)},
          {&ops::norm, each_row(layer_norm)},
          {&ops::group_norm, group_norm}};
}

}  // namespace test_ops
