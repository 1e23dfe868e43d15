#pragma once

#include <vector>

#include "backends/ggml/watch/nodes.hpp"

namespace test_ops::watch {

/// A stretch of a graph that no fusion reaches out of, so that it can run by itself.
struct Group {
  size_t begin = 0;
  /// The views that follow its last node belong to it.
  size_t end = 0;
  /// Those that compute.
  std::vector<const Tensor*> nodes;

  bool holds(const Tensor* node) const { return std::ranges::find(nodes, node) != nodes.end(); }
  /// Those that come from outside it, each once.
  std::vector<const Tensor*> operands() const;
  /// Those that a node writes to, beside its result.
  std::vector<const Tensor*> updated_operands() const;
  /// The same for groups that the same kernels are likely to run.
  uint64_t signature() const;
};

/// Without `wide`, only RMS_NORM and MUL are joined, which is all that ggml's CPU backend fuses.
std::vector<Group> groups_of(Nodes graph, bool wide);

/// From the names that llama.cpp gives to this node or to those before it; -1 for none.
int64_t layer_of(const Tensor* last, Nodes graph);

}  // namespace test_ops::watch
