#pragma once

#include <functional>

#include "backends/ggml/peer/opaque_case.hpp"
#include "harness/expectations/baseline.hpp"
#include "harness/expectations/known.hpp"
#include "harness/plan/selection.hpp"
#include "harness/plan/start_order.hpp"
#include "harness/report/reports.hpp"
#include "ops/cases/sharp_data.hpp"
#include "ops/composite/graph_case.hpp"
#include "reference/tile.hpp"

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

  std::vector<Profile> profiles_of(const Case& subject) const {
    if (tiles_large_cases && is_too_large_to_draw(subject) && tile_of(subject, Codecs()))
      return {Profile::tiled};
    // These test addresses and timing, at a cost that three kinds of data would triple.
    const int64_t memory = subject.arrangement.kind;
    if (tests_ranges && (subject.takes_one_profile || subject.arrangement.has_wide_offsets()))
      return {Profile::exact};
    const auto* graph = subject.get<GraphCase>();
    if (tests_ranges && (memory == Arrangement::written || memory == Arrangement::contended ||
                         (graph != nullptr && graph->lowered().graph.staging)))
      return {Profile::uniform};
    std::vector<Profile> all = profiles;
    if (tests_ranges) std::ranges::copy(subject.range_profiles, std::back_inserter(all));
    if (tests_ranges && has_long_sums(subject)) all.push_back(Profile::sharp);
    return all;
  }

  /// Of each case of this shard, with all its samples.
  std::vector<Load> loads_of(const std::vector<Case>& cases) const {
    std::vector<Load> loads;
    for (size_t i = shard.index; i < cases.size(); i += shard.count) {
      const auto count = static_cast<double>(profiles_of(cases[i]).size() * samples);
      loads.push_back({count * sample_cost(cases[i]), cases[i].arrangement.has_wide_offsets()});
    }
    return loads;
  }

  int64_t samples_of(const std::vector<Case>& cases) const {
    size_t count = 0;
    for (size_t i = shard.index; i < cases.size(); i += shard.count)
      count += profiles_of(cases[i]).size() * samples;
    return static_cast<int64_t>(count);
  }

  /// `count` samples from `first`, of one profile after another.
  std::vector<Draw> draws(uint64_t first, uint64_t count) const {
    return draws(Case(), first, count);
  }

  /// The same for one case. The peer's data has no profiles, so further samples take their place.
  std::vector<Draw> draws(const Case& subject, uint64_t first, uint64_t count) const {
    std::vector<Draw> result;
    for (const Profile profile : profiles_of(subject)) {
      for (uint64_t i = 0; i < count; ++i) result.push_back({profile, first + i});
    }
    for (size_t i = 0; ggml::peer::is_opaque(subject) && i < result.size(); ++i)
      result[i] = {Profile::uniform, result[i].index + i / count * samples};
    return result;
  }
};

}  // namespace test_ops
