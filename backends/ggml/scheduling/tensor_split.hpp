// Which tensors of a graph are divided among devices, as llama.cpp's tensor parallelism does it.
#pragma once

#include "ops/graph/graph.hpp"

namespace test_ops::ggml {

/// How one storage is divided.
struct Slices {
  size_t axis = 0;
  /// Along that axis, for each device.
  std::vector<int64_t> sizes;

  bool operator==(const Slices&) const = default;
};

/// For each storage; no value for one that every device holds whole.
using TensorSplit = std::vector<std::optional<Slices>>;

/// Where a division begins.
enum class FirstSplit {
  /// At the rows of a product's weights. It goes on through gates, norms of heads, caches and
  /// attention, up to a product that is split by k. Its partial sums are then added.
  by_rows,
  /// At the k of a product whose operands are both inputs.
  by_k
};

/// A product stays whole if its slices would reach a node that cannot work on slices.
TensorSplit split_tensors(const Graph& graph, FirstSplit first, const std::vector<double>& shares);

}  // namespace test_ops::ggml
