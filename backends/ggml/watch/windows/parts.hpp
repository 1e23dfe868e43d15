// Which outputs of a group are judged.
#pragma once

#include "backends/ggml/watch/windows/picked_pieces.hpp"

namespace test_ops::watch {

enum class Depth {
  none,
  /// The rows at the edges, and some others.
  sample,
  /// Each row of a result. In a product, each row of the weights and each token, but not every
  /// pair. In attention, the queries that a bounded effort reaches.
  cover,
  every_output
};

/// Where the ids of a MUL_MAT_ID name an expert.
struct ExpertUse {
  int64_t slot = 0;
  int64_t token = 0;
};

struct Sampling {
  Depth depth = Depth::sample;
  uint64_t seed = 0;
  /// An element of the result that must be judged: its row, counted through dimensions 1 to 3, and
  /// its lane.
  std::optional<std::pair<int64_t, int64_t>> wanted{};
  /// Experts of which each row must be judged, whatever the depth.
  std::vector<ExpertUse> experts{};
};

/// Parts of the group's result, each small enough to be judged in a moment. There is at least one.
std::vector<Picks> parts_to_judge(const Group& group, const Sampling& sampling);

}  // namespace test_ops::watch
