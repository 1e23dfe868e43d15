#include "harness/plan/plan.hpp"

#include "backends/ggml/peer/opaque_case.hpp"
#include "ops/cases/sharp_data.hpp"
#include "ops/composite/graph_case.hpp"
#include "reference/tile.hpp"

namespace test_ops {
namespace {

/// For a case that tests addresses or timing, at a cost that three kinds of data would triple.
std::optional<Profile> sole_profile(const Case& subject) {
  if (subject.takes_one_profile || subject.arrangement.has_wide_offsets()) return Profile::exact;
  const int64_t memory = subject.arrangement.kind;
  const auto* graph = subject.get<GraphCase>();
  if (memory == Arrangement::written || memory == Arrangement::contended ||
      (graph != nullptr && graph->lowered().graph.staging))
    return Profile::uniform;
  return std::nullopt;
}

}  // namespace

std::vector<Profile> Plan::profiles_of(const Case& subject) const {
  if (tiles_large_cases && is_too_large_to_draw(subject) && tile_of(subject, Codecs()))
    return {Profile::tiled};
  if (!tests_ranges) return profiles;
  if (const std::optional<Profile> sole = sole_profile(subject)) return {*sole};
  std::vector<Profile> all = profiles;
  std::ranges::copy(subject.range_profiles, std::back_inserter(all));
  if (has_long_sums(subject)) all.push_back(Profile::sharp);
  return all;
}

std::vector<Load> Plan::loads_of(const std::vector<Case>& cases) const {
  std::vector<Load> loads;
  for (size_t i = shard.index; i < cases.size(); i += shard.count) {
    const auto count = static_cast<double>(profiles_of(cases[i]).size() * samples);
    loads.push_back({count * sample_cost(cases[i]), cases[i].arrangement.has_wide_offsets()});
  }
  return loads;
}

int64_t Plan::samples_of(const std::vector<Case>& cases) const {
  size_t count = 0;
  for (size_t i = shard.index; i < cases.size(); i += shard.count)
    count += profiles_of(cases[i]).size() * samples;
  return static_cast<int64_t>(count);
}

std::vector<Draw> Plan::draws(uint64_t first, uint64_t count) const {
  return draws(Case(), first, count);
}

std::vector<Draw> Plan::draws(const Case& subject, uint64_t first, uint64_t count) const {
  std::vector<Draw> result;
  for (const Profile profile : profiles_of(subject)) {
    for (uint64_t i = 0; i < count; ++i) result.push_back({profile, first + i});
  }
  for (size_t i = 0; ggml::peer::is_opaque(subject) && i < result.size(); ++i)
    result[i] = {Profile::uniform, result[i].index + i / count * samples};
  return result;
}

}  // namespace test_ops
