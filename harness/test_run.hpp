#pragma once

#include "harness/plan.hpp"

namespace test_ops {

/// Turns finished tasks into result records, and perf and support records where the job has them.
class TestRun {
 public:
  TestRun(const Plan& plan, Reports& reports) : plan_(plan), reports_(reports) {}

  /// Runs this shard's part of `cases`.
  void run_cases(Target& target, const std::vector<Case>& cases, Job job);

  /// `amend` may add to each record. Returns whether the run may go on.
  bool report(const Target& target, FinishedTask& finished,
              const std::function<void(Record&)>& amend);

 private:
  const Plan& plan_;
  Reports& reports_;
  int rechecks_ = 0;
};

}  // namespace test_ops
