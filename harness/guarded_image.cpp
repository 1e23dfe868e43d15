#include "harness/guarded_image.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

namespace test_ops {
namespace {

constexpr uint32_t poison = 0x7FF5FFF5;

template <typename Stored>
void widen(const std::byte* bytes, Values& values) {
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(load<Stored>(bytes + i * sizeof(Stored)));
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
    std::fill(start + arena.signature.storages[storage].layout.extent(),
              start + arena.claimed[storage], std::byte{0});
  }
  replicate_first_slot();
}

void GuardedImage::replicate_first_slot() {
  for (int64_t slot = 1; slot < arena_.slots; ++slot)
    std::memcpy(&before_[bytes(slot)], before_.get(), bytes(1));
}

uint64_t GuardedImage::input_digest(int64_t slot) const {
  uint64_t digest = 0;
  for (size_t storage = 0; storage < arena_.offsets.size(); ++storage) {
    if (!arena_.signature.holds_input(storage)) continue;
    digest = XXH3_64bits_withSeed(&before_[arena_.offset(slot, storage)],
                                  arena_.signature.storages[storage].layout.extent(), digest);
  }
  return digest;
}

std::optional<GuardedImage::Violation> GuardedImage::find_stray_write(int64_t slot) const {
  const std::byte* before = &before_[bytes(slot)];
  const std::byte* after = &after_[bytes(slot)];
  const auto first_change = [&](int64_t begin, int64_t end) -> std::optional<int64_t> {
    if (std::memcmp(before + begin, after + begin, end - begin) == 0) return std::nullopt;
    return std::mismatch(before + begin, before + end, after + begin).first - before - begin;
  };
  const std::vector<Storage>& storages = arena_.signature.storages;
  if (const auto at = first_change(0, arena_.offsets[0])) {
    return Violation{"stray-write", fmt::format("wrote {} bytes before '{}'",
                                                arena_.offsets[0] - *at, storages[0].name)};
  }
  for (size_t i = 0; i < storages.size(); ++i) {
    const int64_t start = arena_.offsets[i];
    if (i != arena_.signature.output.storage) {
      if (const auto at = first_change(start, start + storages[i].layout.extent())) {
        return Violation{"input-changed",
                         fmt::format("changed input '{}' at byte {}", storages[i].name, *at)};
      }
    }
    const bool last = i + 1 == storages.size();
    const int64_t guard = start + arena_.claimed[i];
    const int64_t end = last ? arena_.slot_bytes : arena_.offsets[i + 1];
    if (const auto at = first_change(guard, end)) {
      const bool nearer_next = !last && 2 * *at > end - guard;
      return Violation{
          "stray-write",
          nearer_next
              ? fmt::format("wrote {} bytes before '{}'", end - guard - *at, storages[i + 1].name)
              : fmt::format("wrote past the end of '{}', at byte {} of its guard band",
                            storages[i].name, *at)};
    }
  }
  return std::nullopt;
}

const std::byte* GuardedImage::output_bytes(const std::byte* image, int64_t slot) const {
  return image + arena_.offset(slot, arena_.signature.output.storage);
}

Values GuardedImage::output(int64_t slot) const {
  const Layout& layout = arena_.signature.output.layout;
  const std::byte* start = output_bytes(after_.get(), slot);
  Values values(layout.elements());
  if (layout.type.name == "i64") {
    widen<int64_t>(start, values);
  } else if (layout.type.name == "i32") {
    widen<int32_t>(start, values);
  } else {
    widen<float>(start, values);
  }
  return values;
}

int64_t GuardedImage::unwritten_outputs(int64_t slot) const {
  const Layout& layout = arena_.signature.output.layout;
  const std::byte* start = output_bytes(after_.get(), slot);
  int64_t count = 0;
  for (int64_t i = 0; i < layout.elements(); ++i)
    count += load<uint32_t>(start + i * layout.type.block_bytes) == poison;
  return count;
}

}  // namespace test_ops
