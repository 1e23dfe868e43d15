#pragma once

#include <span>
#include <vector>

#include "ops/graph/graph.hpp"
#include "ops/tensor/layout.hpp"

namespace test_ops {

/// What guard bands, gaps and outputs start as: a NaN in f32, f16 and bf16 alike.
inline constexpr uint32_t poison = 0x7FF5FFF5;

/// The gaps and guard bands of a tensor that is written hold a signalling NaN of its type instead.
/// A kernel that runs past the end computes on poison, and would otherwise write the same bytes
/// back. Any arithmetic turns it into plain poison.
inline constexpr uint32_t signalling_f32 = 0x7FB5FFF5;
inline constexpr uint32_t signalling_f16 = 0x7DF5FDF5;
inline constexpr uint32_t signalling_bf16 = 0x7FB5FFB5;

/// What a backend asks of the memory of a case.
struct Placement {
  int64_t alignment = 256;
  /// For each storage, its size with any padding that the backend claims; empty for no padding.
  std::vector<int64_t> claimed;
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
