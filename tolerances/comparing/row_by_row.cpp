#include "tolerances/comparing/row_by_row.hpp"

#include "tolerances/comparing/error_totals.hpp"
#include "tolerances/formula_limits.hpp"

namespace test_ops {
namespace {

Verdict verdict_by_rows(const Case& subject, const Sample& sample, const Contract& contract,
                        std::optional<double> threshold) {
  const Tensor& output = sample.computed->output();
  ErrorTotals totals;
  Values got(output.shape[0]);
  int64_t rows = 0;
  int64_t first_wrong = -1;
  const Limits none;
  expect_each_row(graph_of(subject), sample, contract, [&](int64_t first, const Expectation& row) {
    if (first != rows * output.shape[0] || row.outputs.size() != got.size())
      throw std::logic_error("the reference gave the rows of an output out of order");
    read_values(sample.codecs, output, rows++, got);
    totals.add(got, row.outputs, threshold ? none : row.limits);
    if (first_wrong < 0 && totals.has_wrong_output())
      first_wrong = first + compare(got, row.outputs, threshold ? none : row.limits).worst;
  });
  if (rows != output.rows()) throw std::logic_error("the reference left out rows of an output");
  if (threshold) totals.limit_nmse(*threshold);
  Verdict verdict = totals.verdict();
  verdict.worst = first_wrong;
  return verdict;
}

}  // namespace

bool can_judge_row_by_row(const Case& subject) {
  const Graph graph = graph_of(subject);
  const Node* node = graph.sole_node();
  if (node == nullptr || graph.outputs.size() > 1 || graph.outputs[0].layout.type.quantized())
    return false;
  const Family family = node->op->family;
  return family == Family::elementwise || family == Family::reduction || family == Family::rope ||
         node->op->has(Trait::writes_in_order);
}

Verdict judge_row_by_row(const Case& subject, const Sample& sample, const Tolerance& tolerance) {
  if (tolerance.threshold)
    return with_fixed_threshold(verdict_by_rows(subject, sample, {}, tolerance.threshold),
                                *tolerance.threshold);
  return best_of_contracts(tolerance.contracts, [&](const Contract& contract) {
    return verdict_by_rows(subject, sample, contract, std::nullopt);
  });
}

}  // namespace test_ops
