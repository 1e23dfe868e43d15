#include "harness/samples/batch_runs.hpp"

#include <fmt/core.h>

#include <set>

#include "harness/samples/intermediates.hpp"
#include "harness/samples/run_facts.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops {

BatchRuns::BatchRuns(CaseOnBackend& backend, Criteria criteria, const RunSettings& settings,
                     const Codecs& codecs, const Arena& arena, const Placement& placement,
                     const Comparison* comparison)
    : backend_(backend),
      criteria_(std::move(criteria)),
      settings_(settings),
      arena_(arena),
      placement_(placement),
      comparison_(comparison),
      rounds_(std::max(settings.repeat, arena.graph.staging ? arena.graph.staging->rounds : 1)) {
  if (arena.graph.earlier) earlier_.emplace(criteria_.task, arena, codecs);
}

std::vector<Filling> BatchRuns::earlier_fillings() const {
  return earlier_ ? earlier_->fillings() : std::vector<Filling>{};
}

std::vector<Outcome> BatchRuns::judge(const std::vector<Sample>& samples, const GuardedImage& image,
                                      int threads) {
  threads_ = threads;
  const int64_t count = std::ssize(samples);
  std::vector<Outcome> outcomes(count);
  std::vector<std::set<uint64_t>> judged(count);
  const size_t schedules = std::max<size_t>(placement_.schedules.size(), 1);
  const size_t runs = rounds_ * schedules;
  for (size_t run = 0; run < runs; ++run) {
    const size_t round = run / schedules;
    schedule_ = run % schedules;
    try {
      execute(image, count);
    } catch (const KernelFailure& failure) {
      std::ranges::fill(outcomes, outcome_of(failure));
      break;
    }
    if (criteria_.task.job == Job::launch) continue;
    for (int64_t slot = 0; slot < count; ++slot) {
      if (is_failure(outcomes[slot].status)) continue;
      if (runs > 1 && !judged[slot].insert(image.computed_digest(slot)).second) continue;
      outcomes[slot] = assess_slot(samples[slot], image, slot);
      if (round > 0 && is_failure(outcomes[slot].status)) {
        outcomes[slot].extra["notes"].push_back(
            fmt::format("the same inputs passed {} times first", round));
      }
    }
    // A reproducer is written from the outputs and the schedule that failed.
    if (count == 1 && is_failure(outcomes[0].status)) break;
  }
  if (is_failure(outcomes[0].status)) note_failed_schedule(placement_, schedule_, outcomes[0]);
  heed_sanitizer(outcomes[0]);
  return outcomes;
}

void BatchRuns::heed_sanitizer(Outcome& outcome) {
  if (const std::string findings = backend_.take_findings(); !findings.empty())
    outcome = sanitizer_outcome(settings_.sanitizer, findings);
}

Outcome BatchRuns::assess_slot(const Sample& sample, const GuardedImage& image, int64_t slot) {
  Outcome outcome = assess(criteria_, sample, image, slot);
  if (comparison_) comparison_->review(outcome, image.computed(slot), slot);
  if (!outcome.blurred || is_failure(outcome.status)) return outcome;
  const auto run_once = [&](const Case& subject, const Arena& arena, const GuardedImage& kept) {
    backend_.call(1, [&](Backend& backend) { run_on(*backend.prepare(subject, arena), kept, 1); });
  };
  try {
    return assess_by_intermediates(criteria_, sample, arena_, image, slot, outcome, run_once);
  } catch (const KernelFailure& failure) {
    return outcome_of(failure);
  }
}

void BatchRuns::mark_steady_failures(std::vector<Outcome>& outcomes,
                                     const std::vector<Sample>& samples, const GuardedImage& image,
                                     int threads) {
  if (std::ranges::none_of(outcomes, is_failure, &Outcome::status)) return;
  const std::vector<Outcome> again = judge(samples, image, threads);
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (is_failure(outcomes[i].status) && is_failure(again[i].status))
      outcomes[i].extra[after_abort_key] = true;
  }
}

void BatchRuns::use_threads(Prepared& prepared) const {
  if (threads_ > 0) prepared.use_threads(threads_);
}

void BatchRuns::run_on(Prepared& prepared, const GuardedImage& image, int64_t count) const {
  use_threads(prepared);
  prepared.use_schedule(schedule_);
  prepared.upload(image.before(count));
  prepared.run(count, 1);
  prepared.download(image.after(count));
}

void BatchRuns::execute(const GuardedImage& image, int64_t count) {
  backend_.call_prepared(count, criteria_.task.subject, arena_, [&](Prepared& prepared) {
    if (earlier_) {
      use_threads(prepared);
      prepared.run_earlier(earlier_->image());
    }
    run_on(prepared, image, count);
  });
}

}  // namespace test_ops
