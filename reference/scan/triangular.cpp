// SOLVE_TRI: the X of A X = B, for a lower triangular A.
#include "reference/families.hpp"

namespace test_ops {
namespace {

/// Turns the right side, whose rows are `width` long, into the solution.
void substitute_forward(std::span<const Bounded> a, Values& x, int64_t width) {
  const int64_t size = std::ssize(x) / width;
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t earlier = 0; earlier < i; ++earlier) {
      const double factor = a[i * size + earlier].value;
      for (int64_t j = 0; j < width; ++j) x[i * width + j] -= factor * x[earlier * width + j];
    }
    for (int64_t j = 0; j < width; ++j) x[i * width + j] /= a[i * size + i].value;
  }
}

/// A kernel solves a system whose rows are off by the rounding of their sums, and the inverse of A
/// carries that to the solution. Intervals would ignore how the signs in A cancel.
Values solution_errors(std::span<const Bounded> a, std::span<const Bounded> b, const Values& x,
                       int64_t width, const Rounding& rounding) {
  const int64_t size = std::ssize(x) / width;
  Values inverse(size * size);
  for (int64_t i = 0; i < size; ++i) inverse[i * size + i] = 1;
  substitute_forward(a, inverse, size);
  const double relative = rounding.sum_error(size);
  Values residuals(x.size());
  Values errors(x.size());
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t j = i * width; j < (i + 1) * width; ++j)
      residuals[j] = b[j].error() + relative * b[j].size();
    for (int64_t l = 0; l <= i; ++l) {
      const double error = a[i * size + l].error() + relative * a[i * size + l].size();
      for (int64_t j = 0; j < width; ++j)
        residuals[i * width + j] += error * std::abs(x[l * width + j]);
    }
    for (int64_t l = 0; l <= i; ++l) {
      const double gain = std::abs(inverse[i * size + l]);
      for (int64_t j = 0; j < width; ++j) errors[i * width + j] += gain * residuals[l * width + j];
    }
  }
  return errors;
}

void solve_triangular(const Evaluation& at) {
  const BoundedRow matrices = at.inputs[0].read_all();
  BoundedRow all = at.inputs[1].read_all();
  const int64_t width = at.output.shape[0];
  const int64_t size = at.output.shape[1];
  Values x(size * width);
  for (int64_t batch = 0; batch < at.output.rows() / size; ++batch) {
    const auto a = std::span(matrices).subspan(batch * size * size);
    const auto b = std::span(all).subspan(batch * size * width, size * width);
    std::ranges::transform(b, x.begin(), &Bounded::value);
    substitute_forward(a, x, width);
    const Values errors =
        at.rounding == nullptr ? Values(x.size()) : solution_errors(a, b, x, width, *at.rounding);
    for (size_t i = 0; i < x.size(); ++i) b[i] = widened({x[i], at.rounding}, 0, errors[i]);
  }
  at.write_all(all);
}

}  // namespace

Formulas triangular_formulas() {
  return {{&ops::solve_tri, solve_triangular}};
}

}  // namespace test_ops
