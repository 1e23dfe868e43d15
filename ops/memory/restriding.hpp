#pragma once

#include <functional>

#include "ops/data/sample.hpp"

namespace test_ops {

/// Where the elements of a tensor lie in its storage. Along a row, counts are of blocks.
struct Spacing {
  /// Dimension i in memory is dimension order[i] of the tensor.
  Shape order{0, 1, 2, 3};
  /// What each dimension in memory has beyond the tensor's size.
  Shape gaps{};
  /// The blocks before the first.
  int64_t lead = 0;
  /// From one block of a row to the next.
  int64_t step = 1;
};

/// Gives a tensor a storage of this spacing, in place of its own. Throws std::invalid_argument if
/// it shares that, or if an op that reads it does not take such strides.
void respace(Graph& graph, View view, const Spacing& spacing);

/// Lets `draw` fill the inputs where `usual` has them, and moves them to where the sample has them.
void draw_respaced(const Graph& usual, const Graph& respaced, const Sample& sample,
                   const std::function<void(const Sample&)>& draw);

}  // namespace test_ops
