#pragma once

#include "backends/reproduction.hpp"
#include "ops/data/sample.hpp"

namespace test_ops {

/// How a sample's inputs are made short enough to write down. Small inputs always stay whole.
struct InputPattern {
  /// The first this many values of each input are repeated; 0 leaves the inputs as they are.
  int64_t period = 0;
  /// So many of its largest values stay where they are.
  int64_t kept_extremes = 0;
  /// So many rows keep their largest value: those in which it stands out most.
  int64_t kept_spikes = 0;
};

/// Rewrites the inputs, and returns what each storage then holds.
std::vector<Filling> apply_pattern(const InputPattern& pattern, const Graph& graph,
                                   const Operands& operands, const Codecs& codecs);

}  // namespace test_ops
