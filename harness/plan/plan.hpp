#pragma once

#include <functional>

#include "harness/expectations/baseline.hpp"
#include "harness/expectations/known.hpp"
#include "harness/plan/selection/selection.hpp"
#include "harness/plan/start_order.hpp"
#include "harness/report/reports.hpp"

namespace test_ops {

/// What a run does with each of its cases.
struct Plan {
  uint64_t seed = 0;
  std::vector<Profile> profiles;
  uint64_t first_sample = 0;
  uint64_t samples = 1;
  Shard shard;
  KnownFailures known;
  Baseline baseline;
  int64_t max_failures = INT64_MAX;
  /// The command that does the whole run again, for a failure that no shorter one brings back.
  std::string replay{};
  /// Whether the profiles are the default ones, which a case may add to or replace.
  bool tests_ranges = false;
  /// Whether a case that is too large to draw gets tiled data in place of the profiles.
  bool tiles_large_cases = false;
  /// Whether some cases of each CUDA kernel run again under racecheck.
  bool checks_races = false;
  /// --write-known
  bool drafts_known = false;

  std::vector<Profile> profiles_of(const Case& subject) const;
  /// Of each case of this shard, with all its samples.
  std::vector<Load> loads_of(const std::vector<Case>& cases) const;
  int64_t samples_of(const std::vector<Case>& cases) const;
  /// `count` samples from `first`, of one profile after another.
  std::vector<Draw> draws(uint64_t first, uint64_t count) const;
  /// The same for one case. The peer's data has no profiles, so further samples take their place.
  std::vector<Draw> draws(const Case& subject, uint64_t first, uint64_t count) const;
};

}  // namespace test_ops
