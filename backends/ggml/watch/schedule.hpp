#pragma once

#include <random>
#include <unordered_map>
#include <unordered_set>

#include "backends/ggml/watch/windows/parts.hpp"

namespace test_ops::watch {

/// How one run of a group or of a graph is judged.
struct Turn {
  Depth depth = Depth::none;
  bool is_new = false;
};

/// Chooses what is judged.
class Schedule {
 public:
  explicit Schedule(const Orders& orders) : judges_all_(orders.judges_all), random_(orders.seed) {}

  /// Each time that this doubles, everything is covered again.
  void note_context(int64_t length);
  /// Counts a run of the group or the graph that has this identity.
  Turn take_turn(uint64_t identity);

  /// Whether a group is a MUL_MAT_ID, some of whose experts have not been used yet.
  bool awaits_experts(const Group& group) const;
  /// One use of each expert that is new, or else of each that the group uses. Throws Unreadable.
  std::vector<ExpertUse> take_experts(const Group& group, const TensorBytes& bytes, bool only_new);

  /// Layers of one signature differ widely in their values, and a fault may need the largest.
  bool is_outlier(uint64_t signature, float peak);

  uint64_t next_seed() { return random_(); }

 private:
  struct Seen {
    int64_t runs = 0;
    int epoch = 0;
  };

  bool judges_all_;
  std::mt19937_64 random_;
  int epoch_ = 0;
  std::unordered_map<uint64_t, Seen> seen_;
  /// By signature: of the first result, or of the latest outlier.
  std::unordered_map<uint64_t, float> peaks_;
  /// By the weights that hold them.
  std::unordered_map<uint64_t, std::unordered_set<int64_t>> used_experts_;
};

}  // namespace test_ops::watch
