#pragma once

#include "backends/ggml/watch/nodes.hpp"

namespace test_ops::watch {

/// A node as the program built it. The scheduler then gives it copies for sources, and lets a
/// backend move it.
struct BuiltNode {
  const Tensor* node;
  std::array<Tensor*, 10> sources;
};

using BuiltGraph = std::vector<BuiltNode>;

inline BuiltGraph as_built(Nodes nodes) {
  BuiltGraph graph;
  for (const Tensor* node : nodes) graph.push_back({node, std::to_array(node->src)});
  return graph;
}

}  // namespace test_ops::watch
