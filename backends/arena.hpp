#pragma once

#include <span>
#include <vector>

#include "backends/poison.hpp"
#include "ops/graph/graph.hpp"
#include "ops/tensor/layout.hpp"

namespace test_ops {

/// What a backend asks of the memory of a case.
struct Placement {
  int64_t alignment = 256;
  /// For each storage, its size with any padding that the backend claims; empty for no padding.
  std::vector<int64_t> claimed;
  /// Under a scheduler, the ways to lay the graph over the devices, in words. Each sample runs in
  /// all of them, and the first uses one device.
  std::vector<std::string> schedules{};
};

/// One block of memory that holds several samples of a case, each in a slot. A guard band begins
/// at the last byte of each storage, or of its padding, and another comes before the first.
struct Arena {
  Arena(Graph case_graph, const Placement& placement, int64_t slot_count);

  Graph graph;
  /// Within a slot.
  std::vector<int64_t> offsets;
  std::vector<int64_t> claimed;
  int64_t slot_bytes = 0;
  int64_t slots = 1;

  int64_t bytes() const { return slot_bytes * slots; }
  int64_t offset(int64_t slot, size_t storage) const {
    return slot * slot_bytes + offsets[storage];
  }
  Operands operands(std::byte* base, int64_t slot) const;
};

}  // namespace test_ops
