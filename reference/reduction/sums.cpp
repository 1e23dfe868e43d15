// Sums along rows, and SOFT_MAX as a node of a larger graph.
#include "reference/families.hpp"
#include "reference/reduction/soft_max.hpp"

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

void soft_max_rows(const Evaluation& at) {
  const auto& op = at.node.as<SoftMax>();
  const BoundedRow sinks = op.sinks ? at.inputs[SoftMax::sink_values].read_all() : BoundedRow();
  BoundedRow x;
  BoundedRow mask;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[SoftMax::logits].read(row, x);
    for (Bounded& value : x) value = value * op.scale;
    if (op.mask) {
      at.inputs[SoftMax::mask_values].read(op.mask_row(row), mask);
      // Kernels raise a rounded base to the head's number.
      const Bounded slope = widened(
          alibi_slope(op.max_bias, op.head_of(row), op.heads()),
          op.max_bias > 0 ? static_cast<double>(2 * op.heads() + 8) * f32_format.unit() : 0);
      for (size_t i = 0; i < x.size(); ++i) x[i] = x[i] + mask[i] * slope;
    }
    if (op.sinks) x.push_back(sinks[op.head_of(row)]);
    soft_max(x, at.rounding);
    x.resize(at.output.shape[0]);
    at.write(row, x);
  }
}

}  // namespace

Formulas sum_formulas() {
  return {{"SUM", sum_of_all},
          {"SUM_ROWS", summing_rows(false)},
          {"MEAN", summing_rows(true)},
          {"SOFT_MAX", soft_max_rows}};
}

}  // namespace test_ops
