#pragma once

#include <random>
#include <unordered_map>
#include <utility>

#include "backends/ggml/watch/wire.hpp"

namespace test_ops::watch {

/// Chooses the groups that are judged.
class Schedule {
 public:
  enum class Choice { none, sample, new_signature };

  explicit Schedule(const Orders& orders) : judges_all_(orders.judges_all), random_(orders.seed) {}

  Choice choose(uint64_t signature, int64_t graph) {
    Seen& seen = seen_[signature];
    if (seen.graphs < first_graphs && std::exchange(seen.last_graph, graph) != graph) {
      ++seen.graphs;
      return Choice::new_signature;
    }
    // Most graphs have no sample, so that a device runs them whole.
    if (std::exchange(graph_, graph) != graph) samples_graph_ = random_() % one_in == 0;
    return judges_all_ || (samples_graph_ && random_() % one_in == 0) ? Choice::sample
                                                                      : Choice::none;
  }

  /// Layers of one signature differ widely in their values, and a fault may need the largest.
  bool is_outlier(uint64_t signature, float peak) {
    float& record = seen_[signature].peak;
    return peak > outlier_factor * record && std::exchange(record, peak) > 0;
  }

  uint64_t next_seed() { return random_(); }

 private:
  static constexpr int first_graphs = 3;
  static constexpr uint64_t one_in = 16;
  static constexpr float outlier_factor = 2;

  struct Seen {
    int graphs = 0;
    int64_t last_graph = 0;
    /// Of the first result, or of the latest outlier.
    float peak = 0;
  };

  bool judges_all_;
  std::mt19937_64 random_;
  std::unordered_map<uint64_t, Seen> seen_;
  int64_t graph_ = 0;
  bool samples_graph_ = false;
};

}  // namespace test_ops::watch
