#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "backends/ggml/library/api.hpp"

namespace test_ops::watch {

/// Some nodes of a graph, as a graph. ggml does not export its own function for this, and a graph
/// that is built anew lacks the counts of uses, without which backends do not fuse.
class GraphSlice {
 public:
  GraphSlice(const ggml::ComputeGraph* whole, std::span<ggml::Tensor*> nodes)
      : head_{.node_count = static_cast<int>(nodes.size()),
              .nodes = nodes.data(),
              .uses = head_of(whole).uses} {}

  ggml::ComputeGraph* graph() { return reinterpret_cast<ggml::ComputeGraph*>(this); }

  /// Whether a newly built graph of these nodes is laid out as a slice assumes. Its list of nodes
  /// follows its struct, which shows the struct's size.
  static bool fits(const ggml::ComputeGraph* graph, std::span<ggml::Tensor*> nodes) {
    const Head head = head_of(graph);
    const auto* start = reinterpret_cast<const std::byte*>(graph);
    const auto size = static_cast<size_t>(reinterpret_cast<const std::byte*>(nodes.data()) - start);
    if (head.nodes != nodes.data() || head.node_count != std::ssize(nodes) || size < sizeof head ||
        size > sizeof(GraphSlice))
      return false;
    // The first of the rest is an int, which the compiler may pad with anything.
    const auto is_unset = [&](size_t from, size_t to) {
      return std::all_of(start + std::min(from, size), start + std::min(to, size),
                         [](std::byte one) { return one == std::byte{}; });
    };
    return is_unset(sizeof head, sizeof head + sizeof(int)) &&
           is_unset(sizeof head + sizeof(void*), size);
  }

 private:
  /// The start of ggml's private struct.
  struct Head {
    int capacity = 0;
    int node_count = 0;
    int leaf_count = 0;
    ggml::Tensor** nodes = nullptr;
    std::array<void*, 3> gradients_and_leaves{};
    /// The counts of uses, and the hash set that finds a tensor's count.
    std::array<void*, 4> uses{};
  };

  static Head head_of(const ggml::ComputeGraph* graph) {
    return *reinterpret_cast<const Head*>(graph);
  }

  Head head_;
  /// Zero, as in a new graph. The id by which backends know a graph that they ran before is here.
  [[maybe_unused]] std::array<std::byte, 1024> rest_{};
};

}  // namespace test_ops::watch
