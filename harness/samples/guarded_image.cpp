#include "harness/samples/guarded_image.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

/// The first position in [begin, end) at which the two differ.
std::optional<int64_t> first_difference(const std::byte* a, const std::byte* b, int64_t begin,
                                        int64_t end) {
  if (std::memcmp(a + begin, b + begin, end - begin) == 0) return std::nullopt;
  return std::mismatch(a + begin, a + end, b + begin).first - a;
}

/// Each takes the near half of the narrowest band.
void mark_guards_of(const Arena& arena, size_t storage, std::byte* image) {
  constexpr int64_t near_bytes = 128;
  const std::string_view type = arena.graph.storages[storage].layout.type.name;
  const uint32_t mark = type == "f16"    ? signalling_f16
                        : type == "bf16" ? signalling_bf16
                                         : signalling_f32;
  for (const int64_t start :
       {arena.offsets[storage] - near_bytes, arena.offsets[storage] + arena.claimed[storage]}) {
    for (int64_t at = start; at < start + near_bytes; ++at)
      image[at] = static_cast<std::byte>(mark >> 8 * (at % sizeof mark));
  }
}

}  // namespace

GuardedImage::GuardedImage(const Arena& arena)
    : arena_(arena),
      before_(std::make_unique_for_overwrite<std::byte[]>(arena.bytes())),
      after_(std::make_unique_for_overwrite<std::byte[]>(arena.bytes())) {
  std::byte* const image = before_.get();
  for (int64_t i = 0, end = arena.slot_bytes; i < end; i += sizeof poison) store(image + i, poison);
  // Padding that a backend claims starts as zeros, which is what ggml's allocator gives it.
  for (size_t storage = 0; storage < arena.offsets.size(); ++storage) {
    std::byte* start = image + arena.offsets[storage];
    std::fill(start + arena.graph.storages[storage].layout.extent(), start + arena.claimed[storage],
              std::byte{0});
  }
  for (const Node& node : arena.graph.nodes) {
    for (const View& written : node.written()) mark_guards_of(arena, written.storage, image);
  }
  replicate_first_slot();
  // Fresh pages are slow to get, and other threads would wait while the backend fills them.
  constexpr int64_t page_bytes = 4096;
  for (int64_t i = 0; i < arena.bytes(); i += page_bytes) after_[i] = std::byte{0};
}

void GuardedImage::replicate_first_slot() {
  for (int64_t slot = 1; slot < arena_.slots; ++slot)
    std::memcpy(&before_[bytes(slot)], before_.get(), bytes(1));
}

uint64_t GuardedImage::input_digest(int64_t slot) const {
  uint64_t digest = 0;
  for (size_t storage = 0; storage < arena_.offsets.size(); ++storage) {
    if (!arena_.graph.holds_input(storage)) continue;
    digest = XXH3_64bits_withSeed(&before_[arena_.offset(slot, storage)],
                                  arena_.graph.storages[storage].layout.extent(), digest);
  }
  return digest;
}

std::optional<GuardedImage::Violation> GuardedImage::find_stray_write(int64_t slot) const {
  for (size_t storage = 0; storage < arena_.offsets.size(); ++storage) {
    if (auto violation = check_guard_before(slot, storage)) return violation;
    if (auto violation = check_storage(slot, storage)) return violation;
  }
  return check_guard_before(slot, arena_.offsets.size());
}

std::optional<GuardedImage::Violation> GuardedImage::check_guard_before(int64_t slot,
                                                                        size_t next) const {
  const std::vector<Storage>& storages = arena_.graph.storages;
  const int64_t begin = next == 0 ? 0 : arena_.offsets[next - 1] + arena_.claimed[next - 1];
  const int64_t end = next == storages.size() ? arena_.slot_bytes : arena_.offsets[next];
  const auto at = first_difference(&before_[bytes(slot)], &after_[bytes(slot)], begin, end);
  if (!at) return std::nullopt;
  const bool nearer_next = next == 0 || (next < storages.size() && *at - begin > end - *at);
  return Violation{"stray-write",
                   nearer_next
                       ? fmt::format("wrote {} bytes before '{}'", end - *at, storages[next].name)
                       : fmt::format("wrote past the end of '{}', at byte {} of its guard band",
                                     storages[next - 1].name, *at - begin),
                   *at};
}

std::optional<GuardedImage::Violation> GuardedImage::check_storage(int64_t slot,
                                                                   size_t storage) const {
  const Graph& graph = arena_.graph;
  const bool input = graph.holds_input(storage);
  // An intermediate may hold anything.
  if (!input && !graph.holds_output(storage)) return std::nullopt;

  // Everything must be as it was, but for what the nodes write.
  const int64_t extent = graph.storages[storage].layout.extent();
  const std::byte* expected = &before_[arena_.offset(slot, storage)];
  const std::byte* after = &after_[arena_.offset(slot, storage)];
  std::vector<std::byte> patched;
  std::vector<View> written;
  for (const Node& node : graph.nodes)
    std::ranges::move(node.written(), std::back_inserter(written));
  for (const View& output : written) {
    if (output.storage != storage) continue;
    if (output.layout.type.bytes(output.layout.elements()) == extent) return std::nullopt;
    if (patched.empty()) patched.assign(expected, expected + extent);
    output.for_each_stretch([&](int64_t offset, int64_t count) {
      std::copy_n(after + offset, count, &patched[offset]);
    });
    expected = patched.data();
  }
  const auto at = first_difference(expected, after, 0, extent);
  if (!at) return std::nullopt;
  const std::string& name = graph.storages[storage].name;
  return Violation{input ? "input-changed" : "stray-write",
                   input ? fmt::format("changed input '{}' at byte {}", name, *at)
                         : fmt::format("wrote into a gap of '{}', at byte {}", name, *at),
                   arena_.offsets[storage] + *at};
}

Values GuardedImage::output(int64_t slot, const Codecs& codecs) const {
  return read_outputs(computed(slot).outputs, codecs);
}

int64_t GuardedImage::unwritten_outputs(int64_t slot) const {
  const auto is_poison = [&](int64_t at) {
    return after_[at] == static_cast<std::byte>(poison >> 8 * (at % sizeof poison));
  };
  int64_t unwritten = 0;
  for (const View& output : arena_.graph.outputs) {
    const Type& type = output.layout.type;
    output.for_each_stretch([&](int64_t offset, int64_t count) {
      const int64_t start = arena_.offset(slot, output.storage) + offset;
      for (int64_t block = start; block < start + count; block += type.block_bytes) {
        int64_t at = block;
        while (at < block + type.block_bytes && is_poison(at)) ++at;
        unwritten += at == block + type.block_bytes ? type.block_size : 0;
      }
    });
  }
  return unwritten;
}

}  // namespace test_ops
