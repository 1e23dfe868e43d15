#pragma once

#include "harness/samples/guarded_image.hpp"
#include "harness/workers/task.hpp"
#include "ops/tensor/picks.hpp"
#include "tolerances/judge.hpp"

namespace test_ops {

/// What stays the same for every sample of a task.
struct Criteria {
  const Task& task;
  const Tolerance& tolerance;
  /// Those that may explain a failure.
  const std::vector<Contract>& all_contracts;
  ReferenceMode reference;
  /// For each output, if only parts of larger ones are judged: the larger one's shape, and the
  /// part.
  std::vector<std::pair<Shape, Picks>> parts{};
  /// As in OutputGrid.
  bool as_array = false;
};

struct Assessment {
  Outcome outcome;
  Values expected;
  Verdict verdict;
};

/// Judges the outputs in `sample.computed`, whose values are `got`.
Assessment assess_values(const Criteria& criteria, const Sample& sample, const Values& got);

/// Judges what a backend left in one slot.
Outcome assess(const Criteria& criteria, Sample sample, const GuardedImage& image, int64_t slot);

}  // namespace test_ops
