#include "tolerances/comparing/row_by_row.hpp"

#include "reference/reference.hpp"
#include "tolerances/comparing/error_totals.hpp"
#include "tolerances/formula_limits.hpp"

namespace test_ops {
namespace {

Verdict verdict_by_rows(const Case& subject, const Sample& sample, const Contract& contract,
                        std::optional<double> threshold) {
  const Tensor& output = sample.computed->output();
  ErrorTotals totals;
  Values got;
  int64_t judged = 0;
  int64_t first_wrong = -1;
  const Limits none;
  expect_each_run(graph_of(subject), sample, contract, [&](int64_t first, const Expectation& run) {
    got.resize(run.outputs.size());
    read_elements(sample.codecs, output, first, got);
    judged += std::ssize(got);
    totals.add(got, run.outputs, threshold ? none : run.limits);
    if (first_wrong < 0 && totals.has_wrong_output())
      first_wrong = first + compare(got, run.outputs, threshold ? none : run.limits).worst;
  });
  if (judged != output.elements())
    throw std::logic_error("the reference did not give each element of an output once");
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
  constexpr std::array limited_by_formulas = {Family::elementwise, Family::reduction, Family::rope,
                                              Family::movement, Family::window};
  return std::ranges::count(limited_by_formulas, node->op->family) > 0 &&
         !node->op->has(Trait::patches_operand) && !allows_several_answers(subject);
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
