#include "harness/samples/tiled/tiled_arena.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ops/plural.hpp"

namespace test_ops {

TiledArena::TiledArena(const Arena& arena, const Graph& tile, const Operands& of_tile)
    : arena_(arena), tile_(tile), of_tile_(of_tile), parts_{{0, arena.offsets[0], 0, true}} {
  // It stays in the processor's cache between being written and being compared.
  constexpr int64_t most_bytes = 2 << 20;
  for (size_t storage = 0; storage < arena.offsets.size(); ++storage) {
    const Layout& whole = arena.graph.storages[storage].layout;
    const int64_t unit = whole.type.block_bytes * int64_t{sizeof poison};
    const int64_t step = most_bytes / unit * unit;
    const int64_t start = arena.offsets[storage];
    for (int64_t begin = 0; begin < arena.claimed[storage]; begin += step)
      parts_.push_back(
          {start + begin, std::min(step, arena.claimed[storage] - begin), storage, false});
    const int64_t end = start + arena.claimed[storage];
    const bool is_last = storage + 1 == arena.offsets.size();
    parts_.push_back(
        {end, (is_last ? arena.slot_bytes : arena.offsets[storage + 1]) - end, storage, true});
  }
}

void TiledArena::write(const ArenaPart& part, std::span<std::byte> bytes) const {
  const Graph& graph = arena_.graph;
  const Layout& whole = graph.storages[part.storage].layout;
  const bool is_written = graph.holds_output(part.storage);
  if (part.is_guard)
    return fill_with(is_written ? signalling_nan(whole.type) : poison, bytes.data(), 0, part.bytes);
  const StoragePart own = in_storage(part, bytes);
  // Tiled kernels read past a row of blocks, and multiply by zero. Padding starts as zeros too.
  const int64_t poisoned = whole.type.quantized() && !is_written
                               ? 0
                               : std::clamp<int64_t>(whole.extent() - own.begin, 0, part.bytes);
  fill_with(poison, bytes.data(), 0, poisoned);
  std::ranges::fill(bytes.subspan(poisoned), std::byte{0});
  repeat_inputs(graph, tile_, of_tile_, own);
}

std::string TiledArena::stray_write(const ArenaPart& part, std::span<const std::byte> got,
                                    std::span<const std::byte> expected) const {
  const Graph& graph = arena_.graph;
  const std::string& name = graph.storages[part.storage].name;
  const int64_t equal_bytes = std::ranges::mismatch(got, expected).in1 - got.begin();
  if (equal_bytes == part.bytes) return {};
  const int64_t at = part.offset - arena_.offsets[part.storage] + equal_bytes;
  if (at < 0) return fmt::format("wrote {} before '{}'", counted(-at, "byte"), name);
  if (part.is_guard)
    return fmt::format("wrote past the end of '{}', at byte {} of its guard band", name,
                       at - arena_.claimed[part.storage]);
  // Padding and intermediates may hold anything.
  if (at >= graph.storages[part.storage].layout.extent()) return {};
  if (graph.holds_input(part.storage))
    return fmt::format("changed input '{}' at byte {}", name, at);
  if (graph.holds_output(part.storage))
    return fmt::format("wrote into a gap of '{}', at byte {}", name, at);
  return {};
}

}  // namespace test_ops
