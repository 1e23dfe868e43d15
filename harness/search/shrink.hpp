#pragma once

#include "harness/plan/targets/target.hpp"
#include "harness/search/failure.hpp"

namespace test_ops {

/// Valid cases that differ from `subject` in one parameter and are simpler, simplest first.
std::vector<Case> simpler_cases(const Case& named);

/// The simplest case found within `seconds` that fails in the same way.
Failure shrink(Target& target, uint64_t seed, Failure failure, double seconds);

}  // namespace test_ops
