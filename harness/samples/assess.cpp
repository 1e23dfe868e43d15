#include "harness/samples/assess.hpp"

#include <fmt/format.h>

#include "ops/composite/graph_case.hpp"
#include "reference/evaluate.hpp"
#include "reference/reference.hpp"
#include "reference/values.hpp"
#include "tolerances/comparing/row_by_row.hpp"
#include "tolerances/diagnosis.hpp"
#include "tolerances/models.hpp"

namespace test_ops {
namespace {

/// Trying every contract costs many times the verdict itself.
constexpr double most_work_to_explain = 2e9;

/// A loose contract says little about an ill-conditioned output, such as the norm of one element.
/// So an error of nearly the answer's size is never put down to rounding.
constexpr double largest_nmse_of_rounding = 0.1;

/// The part of a failure that lies in the output with the worst element.
struct WorstOutput {
  size_t index;
  Shape shape;
  Values got;
  Values expected;
  Verdict verdict;
};

WorstOutput worst_output(const std::vector<Tensor>& outputs, const Values& got,
                         const Values& expected, Verdict verdict) {
  size_t index = 0;
  int64_t first = 0;
  while (verdict.worst >= first + outputs[index].elements()) first += outputs[index++].elements();
  const auto part = [&]<typename List>(const List& all) {
    return List(all.begin() + first, all.begin() + first + outputs[index].elements());
  };
  verdict.excess = part(verdict.excess);
  verdict.limits = part(verdict.limits);
  verdict.worst -= first;
  return {index, outputs[index].shape, part(got), part(expected), std::move(verdict)};
}

/// Rounding touches most outputs. A type of 16 bits hides that, but then it touches mostly their
/// last bits. A wrong tie, or a wrong side of a jump, does neither.
bool looks_like_rounding(const Values& got, const Values& expected, const Type& type) {
  const FloatFormat format = StoredValue(type).format();
  const double last_bits = format == f32_format ? 0 : 8 * format.unit();
  size_t touched = 0;
  size_t barely = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i]) continue;
    ++touched;
    barely += std::abs(got[i] - expected[i]) <= last_bits * std::abs(expected[i]) ? 1 : 0;
  }
  return 4 * touched > 3 * got.size() || 4 * barely > 3 * touched;
}

/// Outputs in f32 that all fit in 16 bits were rounded to those. Other contracts may allow errors
/// of that size at some shapes, but do not explain them.
std::vector<Contract> contracts_that_store_so(const Values& got, const Type& type,
                                              const std::vector<Contract>& all) {
  std::vector<Contract> narrow;
  for (const Contract& contract : all) {
    const auto fits = [&](double value) {
      return contract.output.holds(static_cast<float>(value));
    };
    if (contract.output != StoredValue(type).format() && contract.output != f32_format &&
        std::ranges::all_of(got, fits))
      narrow.push_back(contract);
  }
  return narrow.empty() ? all : narrow;
}

void note_wrong_tensor(const Graph& graph, size_t storage, Outcome& outcome) {
  Json& names = outcome.extra["wrong_tensors"];
  const Json name = graph.storages[storage].name;
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

void note_wrong_outputs(const Graph& graph, const Verdict& verdict, Outcome& outcome) {
  int64_t first = 0;
  for (const View& output : graph.outputs) {
    const auto excess = std::span(verdict.excess).subspan(first, output.layout.elements());
    const bool has_worst = verdict.worst >= first && verdict.worst < first + std::ssize(excess);
    if (has_worst || std::ranges::max(excess) > 1)
      note_wrong_tensor(graph, output.storage, outcome);
    first += std::ssize(excess);
  }
}

void explain(const Criteria& criteria, const Sample& sample, const Values& got,
             const Values& expected, const Verdict& verdict, Outcome& outcome) {
  const Case& subject = criteria.task.subject;
  const WorstOutput worst = worst_output(sample.operands.outputs, got, expected, verdict);
  OutputGrid grid{subject.op().axes, worst.shape, {}, criteria.as_array};
  if (!criteria.parts.empty()) std::tie(grid.whole, grid.picks) = criteria.parts[worst.index];
  const Diagnosis diagnosis = diagnose(grid, worst.got, worst.expected, worst.verdict);
  outcome.reason = diagnosis.reason;
  if (!diagnosis.hints.empty())
    outcome.extra.update({{"hints", diagnosis.hints}, {"pattern", diagnosis.pattern}});
  if (const Graph graph = graph_of(subject); graph.as_written) {
    outcome.reason +=
        fmt::format(", in '{}'", graph.storages[graph.outputs[worst.index].storage].name);
    note_wrong_outputs(graph, verdict, outcome);
  } else if (graph.outputs.size() > 1) {
    outcome.reason += fmt::format(", in output {}", worst.index);
  }
  outcome.extra["outputs"] = diagnosis.outputs;
  if (criteria.task.job != Job::judge) return;
  outcome.extra["error_map"] = error_map(worst.shape, worst.verdict);
  // Rounding has no favourite place.
  if (verdict.result != Verdict::Result::mismatch || sample.compared != nullptr ||
      !diagnosis.hints.empty() ||
      !looks_like_rounding(got, expected, sample.operands.outputs[worst.index].type) ||
      !(verdict.nmse > verdict.threshold) || verdict.nmse > largest_nmse_of_rounding ||
      work_of(subject) > most_work_to_explain)
    return;
  const std::vector<Verdict> kept =
      contracts_kept(subject, sample, got, expected,
                     contracts_that_store_so(got, sample.operands.outputs[worst.index].type,
                                             criteria.all_contracts));
  if (!kept.empty() && kept.front().result == Verdict::Result::pass)
    outcome.extra["explained_by"] = kept.front().contract;
}

Json kept_contracts(const Criteria& criteria, const Sample& sample, const Values& got,
                    const Values& expected) {
  Json kept = Json::object();
  for (const Verdict& verdict :
       contracts_kept(criteria.task.subject, sample, got, expected, criteria.all_contracts)) {
    kept[verdict.contract] = verdict.threshold;
  }
  return kept;
}

void record_verdict(const Criteria& criteria, const Verdict& verdict, Outcome& outcome) {
  outcome.nmse = verdict.nmse;
  outcome.threshold = verdict.threshold;
  outcome.typical = verdict.typical;
  outcome.contract = verdict.contract;
  outcome.blurred = verdict.blurred;
  if (verdict.resolution && !verdict.failed() && criteria.task.job == Job::judge)
    outcome.extra["resolution"] = *verdict.resolution;
  if (verdict.result == Verdict::Result::inconclusive) {
    outcome.status = Status::inconclusive;
    outcome.reason = verdict.unlimited > 0 ? "some outputs have no finite limit"
                                           : "an all-zero output would pass too";
  } else if (verdict.failed()) {
    outcome.status = Status::fail;
    outcome.kind = verdict.result == Verdict::Result::mismatch ? "mismatch" : "non-finite";
  }
}

Assessment assess_case(const Criteria& criteria, const Sample& sample, const Values& got) {
  const Case& subject = criteria.task.subject;
  Judgement found = find_and_judge(subject, sample, got, criteria.tolerance, criteria.reference);
  Assessment result{{}, std::move(found.expected), std::move(found.verdict)};
  auto& [outcome, expected, verdict] = result;
  if (verdict.failed() &&
      !reference_is_confirmed(subject, sample, verdict.worst, expected[verdict.worst])) {
    expected = reference_output(subject, sample, ReferenceMode::plain_loops);
    verdict = judge(subject, sample, got, expected, criteria.tolerance);
    outcome.extra["notes"].push_back(
        "OpenBLAS gave a wrong reference, so plain loops were used; try OPENBLAS_CORETYPE=Haswell");
  }
  record_verdict(criteria, verdict, outcome);
  if (criteria.task.job == Job::list_contracts)
    outcome.extra["kept"] = kept_contracts(criteria, sample, got, expected);
  if (verdict.failed()) explain(criteria, sample, got, expected, verdict, outcome);
  return result;
}

Outcome assess_outputs(const Criteria& criteria, const Sample& sample) {
  const Tensor& output = sample.computed->outputs[0];
  if (is_judged_row_by_row(criteria.task, output.elements())) {
    const Verdict verdict = judge_row_by_row(criteria.task.subject, sample, criteria.tolerance);
    Outcome outcome;
    record_verdict(criteria, verdict, outcome);
    if (!verdict.failed()) return outcome;
    if (output.elements() > most_explained_outputs) {
      outcome.reason = verdict.worst < 0
                           ? "the total error is too large"
                           : fmt::format("output [{}] is wrong, and perhaps others",
                                         fmt::join(coordinates(output.shape, verdict.worst), ","));
      return outcome;
    }
  }
  return assess_values(criteria, sample, read_outputs(sample.computed->outputs, sample.codecs))
      .outcome;
}

Outcome stray_write_outcome(const Criteria& criteria, const Sample& sample,
                            const std::vector<GuardedImage::Violation>& violations) {
  Outcome outcome{
      .status = Status::fail, .kind = violations[0].kind, .reason = violations[0].reason};
  const auto* written = criteria.task.subject.get<GraphCase>();
  if (written == nullptr) return outcome;
  // The fault of one node must not hide that of another.
  if (const Outcome values = assess_outputs(criteria, sample); values.status == Status::fail)
    outcome.extra["wrong_tensors"] = values.extra.value("wrong_tensors", Json::array());
  for (const GuardedImage::Violation& violation : violations)
    note_wrong_tensor(written->lowered().graph, violation.storage, outcome);
  return outcome;
}

}  // namespace

Assessment assess_values(const Criteria& criteria, const Sample& sample, const Values& got) {
  const auto* graph = criteria.task.subject.get<GraphCase>();
  const bool is_of_real_node =
      sample.draw.profile == Profile::capture || criteria.task.subject.peer_name;
  if (!is_of_real_node || graph == nullptr || criteria.tolerance.of_nodes.size() != 1 ||
      !has_own_limits_alone(*graph->lowered().graph.nodes[0].op))
    return assess_case(criteria, sample, got);
  // The op's own model also limits the total error, which a graph's bounds cannot.
  const LoweredScript& lowered = graph->lowered();
  Sample alone = sample;
  alone.draw.profile = profile_of_operands(lowered.graph, 0, sample.draw.profile);
  alone.operands.inputs.clear();
  for (const auto& view : lowered.graph.nodes[0].inputs)
    alone.operands.inputs.push_back(sample.operands.tensor(view));
  const Task task{.subject = *lowered.node_cases[0], .draws = {}, .job = criteria.task.job};
  const Tolerance own{std::nullopt, criteria.tolerance.of_nodes[0]};
  return assess_case({task, own, criteria.all_contracts, criteria.reference, criteria.parts}, alone,
                     got);
}

Outcome assess(const Criteria& criteria, Sample sample, const GuardedImage& image, int64_t slot) {
  const Operands computed = image.computed(slot);
  sample.computed = &computed;
  if (const auto violations = image.stray_writes(slot); !violations.empty())
    return stray_write_outcome(criteria, sample, violations);
  Outcome outcome = assess_outputs(criteria, sample);
  if (outcome.status != Status::fail) return outcome;
  if (const int64_t unwritten = image.unwritten_outputs(slot)) {
    outcome.kind = "unwritten";
    outcome.extra.erase("explained_by");
    outcome.reason = fmt::format(
        "{} of {} outputs hold poison: never written, or computed from memory that is no input; {}",
        unwritten, graph_of(criteria.task.subject).output_elements(), outcome.reason);
  }
  return outcome;
}

}  // namespace test_ops
