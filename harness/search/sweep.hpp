#pragma once

#include "harness/plan/plan.hpp"

namespace test_ops {

inline constexpr int64_t batches_per_task = 8;

/// How many samples a sweep hands to the backend at once.
int64_t sweep_batch(const Case& subject, const RunSettings& settings);

/// The samples that a shard takes of each case: [first, end), counted from the plan's first.
std::pair<uint64_t, uint64_t> shard_samples(const Plan& plan);

/// Writes a sweep record for each case and profile. Without `limit`, samples are counted against
/// the fixed limit of test-backend-ops.
void run_sweeps(Target& target, const std::vector<Case>& cases, const Plan& plan,
                std::optional<double> limit, Reports& reports);

}  // namespace test_ops
