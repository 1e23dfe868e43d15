// Sums along rows.
#include "reference/families.hpp"

namespace test_ops {
namespace {

void sum_of_all(const Evaluation& at) {
  Sum sum(at.rounding);
  BoundedRow x;
  for (int64_t row = 0; row < at.inputs[0].rows(); ++row) {
    at.inputs[0].read(row, x);
    for (const Bounded& value : x) sum.add(value);
  }
  at.write(0, {sum.total()});
}

Formula summing_rows(bool mean) {
  return [mean](const Evaluation& at) {
    BoundedRow x;
    for (int64_t row = 0; row < at.output.rows(); ++row) {
      at.inputs[0].read(row, x);
      const Bounded sum = sum_of(x, at.rounding);
      at.write(row, {mean ? sum / static_cast<double>(x.size()) : sum});
    }
  };
}

}  // namespace

Formulas sum_formulas() {
  return {{&ops::sum, sum_of_all},
          {&ops::sum_rows, summing_rows(false)},
          {&ops::mean, summing_rows(true)}};
}

}  // namespace test_ops
