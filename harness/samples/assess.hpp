#pragma once

#include "harness/samples/guarded_image.hpp"
#include "harness/workers/task.hpp"
#include "tolerances/rules/rules.hpp"

namespace test_ops {

/// What stays the same for every sample of a task.
struct Criteria {
  const Task& task;
  const Tolerance& tolerance;
  /// Those that may explain a failure.
  const std::vector<Contract>& all_contracts;
  ReferenceMode reference;
};

/// Judges what a backend left in one slot.
Outcome assess(const Criteria& criteria, Sample sample, const GuardedImage& image, int64_t slot);

}  // namespace test_ops
