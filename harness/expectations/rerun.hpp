#pragma once

#include "harness/plan/plan.hpp"

namespace test_ops {

/// A file of records, and the failed results in it.
struct RecordedRun {
  std::string path;
  std::vector<Record> records;
  std::vector<Record> failures;
};

/// Tries to bring each failure back: alone, after the samples that ran before it, and many times
/// over. Reports a pass only for one that never came back, and a failure for one that can no longer
/// be judged.
void rerun_failures(Target& target, const RecordedRun& recorded,
                    const std::vector<const Record*>& failures, const Plan& plan, Reports& reports);

}  // namespace test_ops
