#pragma once

#include "harness/expectations/known_draft.hpp"
#include "harness/plan/plan.hpp"
#include "harness/plan/race_cases.hpp"
#include "harness/plan/recheck.hpp"

namespace test_ops {

inline constexpr uint64_t samples_per_task = 64;

/// Turns finished tasks into result records, and perf and support records where the job has them.
class TestRun {
 public:
  TestRun(const Plan& plan, Reports& reports)
      : plan_(plan), reports_(reports), rechecks_(plan.replay) {}

  /// Runs this shard's part of `cases`.
  void run_cases(Target& target, const std::vector<Case>& cases, Job job);

  /// `amend` may add to each record. Returns whether the run may go on.
  bool report_sample(const Target& target, const FinishedTask& finished, size_t index,
                     const std::function<void(Record&)>& amend);

  /// Entries that would excuse the failures so far.
  const KnownDraft& draft() const { return draft_; }

 private:
  /// Adds a `racecheck` record, and a result for each sample that does not pass.
  void check_races(Target& target, const RaceCases& candidates, size_t position);

  const Plan& plan_;
  Reports& reports_;
  Rechecks rechecks_;
  KnownDraft draft_;
};

}  // namespace test_ops
