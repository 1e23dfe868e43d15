#pragma once

#include "harness/expectations/recorded_run.hpp"
#include "harness/plan/plan.hpp"

namespace test_ops {

/// Tries to bring each failure back: alone, after the samples that ran before it, and many times
/// over. Reports a pass only for one that never came back, and a failure for one that can no longer
/// be judged.
void rerun_failures(Target& target, const RecordedRun& recorded,
                    const std::vector<const Record*>& failures, const Plan& plan, Reports& reports);

}  // namespace test_ops
