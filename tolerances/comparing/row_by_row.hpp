#pragma once

#include "tolerances/judge.hpp"

// Judging a large output one row at a time, so that it is never held as doubles.
namespace test_ops {

/// Whether the case has one output, whose rows are each worked out once, with limits of their own.
bool can_judge_row_by_row(const Case& subject);

/// Judges the output in `sample.computed`, as find_and_judge would. The verdict holds nothing for
/// each output, but `worst` is the worst of the first run of outputs that had one past its limit,
/// or -1.
Verdict judge_row_by_row(const Case& subject, const Sample& sample, const Tolerance& tolerance);

}  // namespace test_ops
