#pragma once

#include "harness/plan/target.hpp"

namespace test_ops {

/// Each recheck starts a worker, so a run does only its first few failures.
inline constexpr int most_rechecks = 20;

/// Runs a failed sample again in fresh workers. Returns the field `recheck` of its record: whether
/// it is steady, racy or depends on earlier samples. The verdict stays as it was.
Json recheck(const Target& target, const FinishedTask& finished, size_t failed);

}  // namespace test_ops
