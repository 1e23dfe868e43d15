#pragma once

#include "backends/arena.hpp"
#include "ops/memory/tiling.hpp"

namespace test_ops {

struct ArenaPart {
  /// Within the arena.
  int64_t offset;
  int64_t bytes;
  /// The one that it lies in; for a guard band the one before it, or else the first.
  size_t storage;
  bool is_guard;
};

/// What an arena holds whose inputs repeat those of a tile, in parts of a few megabytes. Like a
/// GuardedImage, it has poison in guard bands, gaps and outputs.
class TiledArena {
 public:
  TiledArena(const Arena& arena, const Graph& tile, const Operands& of_tile);

  const std::vector<ArenaPart>& parts() const { return parts_; }
  /// As it is before a run.
  void write(const ArenaPart& part, std::span<std::byte> bytes) const;
  StoragePart in_storage(const ArenaPart& part, std::span<std::byte> bytes) const {
    return {part.storage, part.offset - arena_.offsets[part.storage], bytes};
  }
  /// Where a part was wrongly changed, given what it holds and should hold after a run. Empty if it
  /// was not.
  std::string stray_write(const ArenaPart& part, std::span<const std::byte> got,
                          std::span<const std::byte> expected) const;

 private:
  const Arena& arena_;
  const Graph& tile_;
  const Operands& of_tile_;
  std::vector<ArenaPart> parts_;
};

}  // namespace test_ops
