#include "harness/samples/guarded_image.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

constexpr uint32_t poison = 0x7FF5FFF5;

template <typename Stored>
void widen(const std::byte* bytes, std::span<double> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto stored = load<Stored>(bytes + i * sizeof(Stored));
    if constexpr (std::is_same_v<Stored, uint16_t>) {
      values[i] = from_f16(stored);
    } else {
      values[i] = static_cast<double>(stored);
    }
  }
}

/// Calls `action(offset in the storage, first element, count)` for each stretch without gaps.
template <typename Action>
void for_each_stretch(const View& view, Action action) {
  const Layout& layout = view.layout;
  if (layout.extent() == layout.type.bytes(layout.elements()))
    return action(view.offset, 0, layout.elements());
  for (int64_t row = 0; row < layout.rows(); ++row)
    action(view.offset + layout.row_offset(row), row * layout.shape[0], layout.shape[0]);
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
    // An op that works in place on a view must leave the rest of its storage alone.
    std::optional<int64_t> changed;
    int64_t checked = 0;
    const auto check_until = [&](int64_t end) {
      if (const auto at = first_change(start + checked, start + end); at && !changed)
        changed = checked + *at;
    };
    if (const View& output = arena_.signature.output; i == output.storage) {
      for_each_stretch(output, [&](int64_t offset, int64_t /*first*/, int64_t count) {
        check_until(offset);
        checked = offset + output.layout.type.bytes(count);
      });
    }
    check_until(storages[i].layout.extent());
    if (changed) {
      return Violation{"input-changed",
                       fmt::format("changed input '{}' at byte {}", storages[i].name, *changed)};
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

const std::byte* GuardedImage::output_storage(int64_t slot) const {
  return &after_[arena_.offset(slot, arena_.signature.output.storage)];
}

Values GuardedImage::output(int64_t slot) const {
  const View& view = arena_.signature.output;
  const std::string& type = view.layout.type.name;
  const auto read = type == "i64"   ? widen<int64_t>
                    : type == "i32" ? widen<int32_t>
                    : type == "f16" ? widen<uint16_t>
                                    : widen<float>;
  Values values(view.layout.elements());
  for_each_stretch(view, [&](int64_t offset, int64_t first, int64_t count) {
    read(output_storage(slot) + offset, std::span(values).subspan(first, count));
  });
  return values;
}

int64_t GuardedImage::unwritten_outputs(int64_t slot) const {
  const View& view = arena_.signature.output;
  const int64_t size = view.layout.type.block_bytes;
  const std::array<uint32_t, 2> pattern = {poison, poison};
  const auto* poisoned = reinterpret_cast<const std::byte*>(pattern.data());
  int64_t unwritten = 0;
  for_each_stretch(view, [&](int64_t offset, int64_t /*first*/, int64_t count) {
    for (int64_t at = offset; at < offset + count * size; at += size)
      unwritten += std::memcmp(output_storage(slot) + at, poisoned + at % sizeof poison, size) == 0;
  });
  return unwritten;
}

}  // namespace test_ops
