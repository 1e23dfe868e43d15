#include "harness/reproducer/checks.hpp"

#include <numeric>

#include "ops/require.hpp"
#include "reference/reference.hpp"
#include "tolerances/comparing/error_totals.hpp"

namespace test_ops {
namespace {

using Criterion = Reproduction::Criterion;

constexpr size_t most_checks = 6;

/// A failed sample's outputs, as one list.
struct JudgedOutputs {
  const std::vector<Tensor>& tensors;
  Values got;
  Values expected;
  Verdict verdict;

  OutputCheck check_of(int64_t position) const {
    OutputCheck check{0, position, expected[position], verdict.limits[position], got[position]};
    while (check.index >= tensors[check.output].elements())
      check.index -= tensors[check.output++].elements();
    return check;
  }

  /// The furthest over its limit first.
  std::vector<int64_t> worst_first() const {
    std::vector<int64_t> order(got.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return verdict.excess[i]; });
    return order;
  }

  double error_at(int64_t position) const { return std::abs(got[position] - expected[position]); }
};

/// Only the first tensor that is wrong: what is right for the later ones was worked out from it.
void check_wrong_outputs(const JudgedOutputs& outputs, bool has_several_nodes,
                         Reproduction& shown) {
  for (const int64_t position : outputs.worst_first()) {
    if (outputs.verdict.excess[position] <= 1) break;
    OutputCheck check = outputs.check_of(position);
    if (!shown.checks.empty() && check.output < shown.checks[0].output) shown.checks.clear();
    if (shown.checks.size() == most_checks ||
        (!shown.checks.empty() && check.output > shown.checks[0].output))
      continue;
    // After a mend, the nodes before it may round differently.
    const double error = outputs.error_at(position);
    if (has_several_nodes && std::isfinite(error))
      check.tolerance = std::max(check.tolerance, error / 4);
    shown.checks.push_back(check);
  }
  const auto differs_in_sign = [](const OutputCheck& check) { return check.seen == check.right; };
  if (std::ranges::all_of(shown.checks, differs_in_sign)) shown.criterion = Criterion::signed_zeros;
}

/// A race may strike other outputs next time, so the rounds are also compared with one another.
void check_drift(const JudgedOutputs& outputs, Reproduction& shown) {
  if (shown.rounds == 1 || shown.checks.empty()) return;
  double most = std::ranges::min(shown.checks, {}, &OutputCheck::tolerance).tolerance;
  for (int64_t position = 0; position < std::ssize(outputs.got); ++position) {
    const OutputCheck check = outputs.check_of(position);
    if (check.output == shown.checks[0].output) most = std::max(most, 2 * check.tolerance);
  }
  if (std::isfinite(most) && outputs.verdict.limits_each_output) shown.most_drift = most;
}

/// As few outputs as are together clearly over the limit of all.
void check_sum_of_squares(const JudgedOutputs& outputs, Reproduction& shown) {
  const double energy = finite_energy(outputs.expected);
  shown.criterion = Criterion::squares;
  shown.squares_limit = outputs.verdict.threshold * energy;
  const double enough = std::min(2 * shown.squares_limit,
                                 std::midpoint(shown.squares_limit, outputs.verdict.nmse * energy));
  std::vector<int64_t> order = outputs.worst_first();
  std::erase_if(order, [&](int64_t i) { return !std::isfinite(outputs.error_at(i)); });
  std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return outputs.error_at(i); });
  double sum = 0;
  for (const int64_t position : order) {
    shown.checks.push_back(outputs.check_of(position));
    sum += square(outputs.error_at(position));
    if (sum > enough && sum > shown.squares_limit) break;
  }
}

/// The worst output, with those of its row that it repeats or that lie beside it.
void check_wrong_answer(const JudgedOutputs& outputs, Reproduction& shown) {
  shown.criterion = Criterion::same_as_seen;
  const int64_t worst = outputs.verdict.worst;
  const OutputCheck found = outputs.check_of(worst);
  const int64_t length = outputs.tensors[found.output].shape[0];
  const int64_t start = worst - found.index % length;
  for (int64_t i = start; i < start + length; ++i) {
    const bool repeats = outputs.got[i] == found.seen && shown.checks.size() < most_checks;
    if (repeats || std::abs(i - worst) <= 2) shown.checks.push_back(outputs.check_of(i));
  }
}

}  // namespace

void check_what_failed(const Criteria& criteria, Sample sample, const GuardedImage& image,
                       Reproduction& shown) {
  if (const auto violations = image.stray_writes(0); !violations.empty()) {
    const int64_t word = violations[0].offset / 4 * 4;
    shown.intact = {violations[0].offset, load<int32_t>(&image.before(1)[word])};
    return;
  }
  const Operands computed = image.computed(0);
  sample.computed = &computed;
  const Values got = read_outputs(computed.outputs, sample.codecs);
  const auto [outcome, expected, verdict] = assess_values(criteria, sample, got);
  if (!verdict.failed()) return;
  const JudgedOutputs outputs{computed.outputs, got, expected, verdict};
  const Case& subject = criteria.task.subject;
  const bool not_finite = verdict.result == Verdict::Result::non_finite;
  if (allows_several_answers(subject) &&
      computed.outputs[outputs.check_of(verdict.worst).output].type.integer()) {
    check_wrong_answer(outputs, shown);
  } else if (not_finite || (verdict.limits_each_output && verdict.excess[verdict.worst] > 1)) {
    check_wrong_outputs(outputs, graph_of(subject).nodes.size() > 1, shown);
    check_drift(outputs, shown);
  } else {
    check_sum_of_squares(outputs, shown);
  }
}

void check_a_spread(const Criteria& criteria, const Sample& sample, Reproduction& shown) {
  const Case& subject = criteria.task.subject;
  if (graph_of(subject).as_written || allows_several_answers(subject)) return;
  const Values expected = reference_output(subject, sample, criteria.reference);
  // Only a failed verdict keeps its limits.
  const Values got(expected.size(), NAN);
  const JudgedOutputs outputs{sample.operands.outputs, got, expected,
                              judge(subject, sample, got, expected, criteria.tolerance)};
  if (!outputs.verdict.failed() || !outputs.verdict.limits_each_output) return;
  const size_t count = std::min(most_checks / 2, got.size());
  for (size_t i = 0; i < count; ++i) {
    const OutputCheck check = outputs.check_of(
        static_cast<int64_t>(i * (got.size() - 1) / std::max<size_t>(count - 1, 1)));
    if (check.tolerance >= 0) shown.checks.push_back(check);
  }
}

void require_writable_size(const Reproduction& shown) {
  constexpr size_t most_bytes = 8 << 20;
  constexpr size_t most_checked = 20'000;
  size_t bytes = 0;
  for (const Filling& filling : shown.fillings) bytes += filling.pattern.size();
  require(
      bytes <= most_bytes && shown.checks.size() <= most_checked,
      "this failure needs {} KiB of its inputs and {} of its outputs, and a reproducer holds at "
      "most {} KiB and {}; shrink it further, or use --dump",
      bytes >> 10, shown.checks.size(), most_bytes >> 10, most_checked);
}

}  // namespace test_ops
