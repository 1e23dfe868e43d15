#include "harness/samples/guarded_image.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "ops/plural.hpp"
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
  for (const int64_t start :
       {arena.offsets[storage] - near_bytes, arena.offsets[storage] + arena.claimed[storage]})
    fill_with(signalling_nan(arena.graph.storages[storage].layout.type), image, start, near_bytes);
}

std::vector<View> views_written_in(const Graph& graph, size_t storage) {
  std::vector<View> views;
  for (const Node& node : graph.nodes) {
    for (View& view : node.written()) {
      if (view.storage == storage) views.push_back(std::move(view));
    }
  }
  return views;
}

std::vector<View> inputs_in(const Graph& graph, size_t storage) {
  std::vector<View> views;
  for (const auto& view : graph.inputs) {
    if (view && view->storage == storage) views.push_back(*view);
  }
  return views;
}

bool is_filled_by_one(const Layout& whole, const std::vector<View>& views) {
  return std::ranges::any_of(views, [&](const View& view) {
    return view.layout.type.bytes(view.layout.elements()) == whole.extent();
  });
}

/// Whether it holds floats, is written, and has gaps.
bool has_gaps_to_mark(const Graph& graph, size_t storage) {
  const Layout& whole = graph.storages[storage].layout;
  const std::vector<View> written = views_written_in(graph, storage);
  return !whole.type.integer() && !whole.type.quantized() && !written.empty() &&
         !is_filled_by_one(whole, written) && !is_filled_by_one(whole, inputs_in(graph, storage));
}

void mark_gaps_of(const Graph& graph, size_t storage, std::byte* start) {
  const Layout& whole = graph.storages[storage].layout;
  fill_with(signalling_nan(whole.type), start, 0, whole.extent());
  for (const auto& views : {views_written_in(graph, storage), inputs_in(graph, storage)}) {
    for (const View& view : views) {
      view.for_each_stretch(
          [&](int64_t offset, int64_t count) { fill_with(poison, start, offset, count); });
    }
  }
}

/// Digests are of plain poison in the gaps, since stored records hold them so.
std::vector<std::byte> with_unmarked_gaps(const Graph& graph, size_t storage,
                                          const std::byte* start) {
  const Layout& whole = graph.storages[storage].layout;
  const int64_t size = whole.type.block_bytes;
  const uint32_t word = signalling_nan(whole.type);
  const auto mark = std::bit_cast<std::array<std::byte, sizeof word>>(word);
  std::vector<std::byte> plain(start, start + whole.extent());
  for (int64_t at = 0; at < whole.extent(); at += size) {
    if (std::memcmp(start + at, &mark[at % sizeof word], size) == 0)
      fill_with(poison, plain.data(), at, size);
  }
  for (const View& view : inputs_in(graph, storage)) {
    view.for_each_stretch(
        [&](int64_t offset, int64_t count) { std::copy_n(start + offset, count, &plain[offset]); });
  }
  return plain;
}

}  // namespace

GuardedImage::GuardedImage(const Arena& arena, Memory before, Memory after)
    : arena_(arena),
      before_(before ? std::move(before)
                     : std::make_unique_for_overwrite<std::byte[]>(arena.bytes())),
      after_(after ? std::move(after) : std::make_unique_for_overwrite<std::byte[]>(arena.bytes())),
      has_marked_gaps_(arena.offsets.size()) {
  std::byte* const image = before_.get();
  fill_with(poison, image, 0, arena.slot_bytes);
  // Padding that a backend claims starts as zeros, which is what ggml's allocator gives it.
  for (size_t storage = 0; storage < arena.offsets.size(); ++storage) {
    std::byte* start = image + arena.offsets[storage];
    std::fill(start + arena.graph.storages[storage].layout.extent(), start + arena.claimed[storage],
              std::byte{0});
    if (!views_written_in(arena.graph, storage).empty()) mark_guards_of(arena, storage, image);
    if (!has_gaps_to_mark(arena.graph, storage)) continue;
    mark_gaps_of(arena.graph, storage, start);
    has_marked_gaps_[storage] = true;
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
    const std::byte* start = &before_[arena_.offset(slot, storage)];
    std::vector<std::byte> plain;
    if (has_marked_gaps_[storage]) plain = with_unmarked_gaps(arena_.graph, storage, start);
    digest = XXH3_64bits_withSeed(plain.empty() ? start : plain.data(),
                                  arena_.graph.storages[storage].layout.extent(), digest);
  }
  return digest;
}

uint64_t GuardedImage::computed_digest(int64_t slot) const {
  return XXH3_64bits(&after_[bytes(slot)], bytes(1));
}

std::vector<GuardedImage::Violation> GuardedImage::stray_writes(int64_t slot) const {
  std::vector<Violation> found;
  const auto add = [&](std::optional<Violation> violation) {
    if (violation) found.push_back(std::move(*violation));
  };
  for (size_t storage = 0; storage < arena_.offsets.size(); ++storage) {
    add(check_guard_before(slot, storage));
    add(check_storage(slot, storage));
  }
  add(check_guard_before(slot, arena_.offsets.size()));
  return found;
}

std::optional<GuardedImage::Violation> GuardedImage::check_guard_before(int64_t slot,
                                                                        size_t next) const {
  const std::vector<Storage>& storages = arena_.graph.storages;
  const int64_t begin = next == 0 ? 0 : arena_.offsets[next - 1] + arena_.claimed[next - 1];
  const int64_t end = next == storages.size() ? arena_.slot_bytes : arena_.offsets[next];
  const auto at = first_difference(&before_[bytes(slot)], &after_[bytes(slot)], begin, end);
  if (!at) return std::nullopt;
  const bool nearer_next = next == 0 || (next < storages.size() && *at - begin > end - *at);
  return Violation{
      "stray-write",
      nearer_next
          ? fmt::format("wrote {} before '{}'", counted(end - *at, "byte"), storages[next].name)
          : fmt::format("wrote past the end of '{}', at byte {} of its guard band",
                        storages[next - 1].name, *at - begin),
      *at, nearer_next ? next : next - 1};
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
  const std::vector<View> written = views_written_in(graph, storage);
  if (is_filled_by_one(graph.storages[storage].layout, written)) return std::nullopt;
  for (const View& output : written) {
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
                   arena_.offsets[storage] + *at, storage};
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
