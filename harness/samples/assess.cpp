#include "harness/samples/assess.hpp"

#include <fmt/core.h>

#include "reference/reference.hpp"
#include "tolerances/diagnosis.hpp"

namespace test_ops {
namespace {

/// Trying every contract costs many times the verdict itself.
constexpr double most_work_to_explain = 2e9;

void explain(const Criteria& criteria, const Sample& sample, const Values& got,
             const Values& expected, const Verdict& verdict, Outcome& outcome) {
  const Case& subject = criteria.task.subject;
  const Shape& shape = sample.operands.output.shape;
  const Diagnosis diagnosis = diagnose(subject, shape, got, expected, verdict);
  outcome.reason = diagnosis.reason;
  outcome.extra["outputs"] = diagnosis.outputs;
  if (criteria.task.job != Job::judge) return;
  outcome.extra["error_map"] = error_map(shape, verdict);
  if (verdict.result != Verdict::Result::mismatch || work_of(subject) > most_work_to_explain)
    return;
  const std::vector<Verdict> kept =
      contracts_kept(subject, sample, got, expected, criteria.all_contracts);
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

}  // namespace

Outcome assess(const Criteria& criteria, const Sample& sample, const GuardedImage& image,
               int64_t slot) {
  if (const auto violation = image.find_stray_write(slot)) {
    return {.status = Status::fail, .kind = violation->kind, .reason = violation->reason};
  }
  const Case& subject = criteria.task.subject;
  const Values got = image.output(slot);
  Values expected = reference_output(subject, sample, criteria.reference);
  accept_right_answers(subject, sample, got, expected);
  Verdict verdict = judge(subject, sample, got, expected, criteria.tolerance);
  Outcome outcome;
  if (verdict.failed() &&
      !reference_is_confirmed(subject, sample, verdict.worst, expected[verdict.worst])) {
    expected = reference_output(subject, sample, ReferenceMode::plain_loops);
    verdict = judge(subject, sample, got, expected, criteria.tolerance);
    outcome.extra["notes"].push_back(
        "OpenBLAS gave a wrong reference, so plain loops were used; try OPENBLAS_CORETYPE=Haswell");
  }
  outcome.nmse = verdict.nmse;
  outcome.threshold = verdict.threshold;
  outcome.typical = verdict.typical;
  outcome.contract = verdict.contract;
  if (criteria.task.job == Job::list_contracts)
    outcome.extra["kept"] = kept_contracts(criteria, sample, got, expected);
  if (verdict.result == Verdict::Result::inconclusive) {
    outcome.status = Status::inconclusive;
    outcome.reason = "an all-zero output would pass too";
  }
  if (!verdict.failed()) return outcome;

  outcome.status = Status::fail;
  outcome.kind = verdict.result == Verdict::Result::mismatch ? "mismatch" : "non-finite";
  explain(criteria, sample, got, expected, verdict, outcome);
  if (const int64_t unwritten = image.unwritten_outputs(slot)) {
    outcome.kind = "unwritten";
    outcome.reason = fmt::format(
        "{} of {} outputs hold poison: never written, or computed from memory that is no input; {}",
        unwritten, got.size(), outcome.reason);
  }
  return outcome;
}

}  // namespace test_ops
