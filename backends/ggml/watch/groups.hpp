#pragma once

#include <set>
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
  /// The same for groups of the same ops, parameters and layouts.
  uint64_t signature() const;
  /// Also tells layers apart, and the ways in which results lie over operands.
  uint64_t identity() const;
};

inline constexpr size_t largest_group = 16;

/// What a backend may fuse.
struct Fusions {
  /// Whether it may fuse all that some backend is known to. ggml's CPU backend fuses only RMS_NORM
  /// and MUL.
  bool wide = false;
  /// The seams at which a cut was found to change the results.
  std::set<uint64_t> found{};
};

/// The same for any two neighbours of these ops and types.
uint64_t seam_between(const Tensor* node, const Tensor* next);

std::vector<Group> groups_of(Nodes graph, const Fusions& fusions);

/// As in "ffn_up-12" and "blk.12.ffn_up.weight"; -1 for none.
int64_t layer_in_name(const Tensor* tensor);
/// From the names that llama.cpp gives to this node or to those before it; -1 for none.
int64_t layer_of(const Tensor* last, Nodes graph);

}  // namespace test_ops::watch
