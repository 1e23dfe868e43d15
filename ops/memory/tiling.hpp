// Tensors that repeat a smaller one, their tile, along each dimension. Any part of them can be
// written without the rest.
#pragma once

#include <functional>

#include "ops/graph/graph.hpp"

namespace test_ops {

/// Bytes without a gap that lie in one copy of the tile. Offsets are within the storages.
struct TiledRun {
  int64_t offset;
  int64_t tile_offset;
  int64_t bytes;
  /// The coordinates of that copy's first element.
  Shape copy;
};

/// The runs of a tensor between these offsets of its storage, which split no block.
void for_each_tiled_run(const View& whole, const View& tile, int64_t begin, int64_t end,
                        const std::function<void(const TiledRun&)>& action);

/// What a tensor has of the box with this first element and shape.
View box_of(View view, const Shape& first, const Shape& shape);

/// Some bytes of one storage of a graph.
struct StoragePart {
  size_t storage;
  int64_t begin;
  std::span<std::byte> bytes;

  int64_t end() const { return begin + std::ssize(bytes); }
  std::byte* at(int64_t offset) const { return &bytes[offset - begin]; }
};

/// Writes what the part holds of a tensor. `tile_storage` is the address of the tile's storage.
void repeat_tensor(const View& whole, const View& tile, const std::byte* tile_storage,
                   const StoragePart& part);

/// The same for all the inputs of a graph; gaps stay as they are. A mask whose rows are longer
/// than the tile's leaves each column open in only one copy, so that no sum gains terms.
void repeat_inputs(const Graph& whole, const Graph& tile, const Operands& of_tile,
                   const StoragePart& part);

/// Such a mask keeps this many columns together, if its rows are multiples of that.
inline constexpr int64_t mask_run_columns = 256;

/// The mask of a graph that is one node, if it has one.
std::optional<View> mask_of(const Graph& graph);

}  // namespace test_ops
