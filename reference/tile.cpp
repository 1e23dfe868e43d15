#include "reference/tile.hpp"

#include <algorithm>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/cases/covering/pairs.hpp"
#include "ops/cases/derived/size_keys.hpp"
#include "ops/memory/host_storages.hpp"
#include "ops/memory/tiling.hpp"
#include "reference/evaluate.hpp"

namespace test_ops {
namespace {

/// Under a second, and enough for a tile to be larger than a kernel's own.
constexpr double usual_tile_work = 2e9;
constexpr int64_t usual_tile_bytes = 32 << 20;

/// Strides may differ, but each tensor must hold the tile's.
bool holds_copies_of(const Graph& whole, const Graph& tile) {
  const auto holds = [](const std::optional<View>& large, const std::optional<View>& small) {
    if (!large || !small) return large == small;
    return large->storage == small->storage && small->layout.elements() > 0 &&
           std::ranges::equal(large->layout.shape, small->layout.shape, std::greater_equal());
  };
  return whole.storages.size() == tile.storages.size() &&
         std::ranges::equal(arranged_tensors(whole), arranged_tensors(tile), holds);
}

/// `drawn` is a sample of the tile.
bool outputs_repeat(const Graph& whole, const Graph& tile, const Sample& drawn) {
  if (!holds_copies_of(whole, tile)) return false;
  const HostStorages of_whole(whole);
  for (size_t i = 0; i < whole.storages.size(); ++i) {
    const std::span bytes(of_whole.operands.storages[i], whole.storages[i].layout.extent());
    repeat_inputs(whole, tile, drawn.operands, {i, 0, bytes});
  }
  const Method plain{.products = ReferenceMode::plain_loops};
  const Values once = evaluate_outputs(tile, drawn, plain);
  const Values all = evaluate_outputs(whole, {of_whole.operands, drawn.codecs, drawn.draw}, plain);
  const Layout& period = tile.outputs[0].layout;
  Values repeated(all.size());
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    Shape at = coordinates(whole.outputs[0].layout.shape, i);
    std::ranges::transform(at, period.shape, at.begin(), std::modulus());
    repeated[i] = once[period.row_at(at[1], at[2], at[3]) * period.shape[0] + at[0]];
  }
  return are_alike(repeated, all);
}

/// The sizes that a tile may shrink.
struct RepeatingSizes {
  /// Those that the output has.
  std::vector<SizeKey> of_output;
  /// Those that it sums over, under a mask.
  std::vector<SizeKey> under_mask;
};

/// A mean over whole copies is that of one, so the second step is to no multiple.
bool repeats_along(const SizeKey& key, Case small, const Codecs& codecs) {
  for (const double growth : {2.5, 1.5}) {
    Case larger = small;
    const auto size = static_cast<int64_t>(growth * static_cast<double>(key.value_in(small))) + 1;
    if (!set_size(larger, key, size, Roundness::ragged) || work_of(larger) > usual_tile_work)
      return false;
    const Graph tile = graph_of(small);
    const HostStorages storages(tile);
    const Sample drawn{storages.operands, codecs, {Profile::exact}, 1};
    generate_inputs(small, drawn);
    if (!outputs_repeat(graph_of(larger), tile, drawn)) return false;
    small = std::move(larger);
  }
  return true;
}

RepeatingSizes repeating_sizes(const Case& subject, const Codecs& codecs) {
  const std::vector<SizeKey> keys = size_keys(subject);
  Case small = with_least_sizes(subject, keys);
  // A position that lies beyond the small tensors would have no effect on them.
  const Case nearer = with_least_sizes(with_least_counts(subject, keys), keys);
  const Graph before = graph_of(small);
  RepeatingSizes found;
  for (const SizeKey& key : keys) {
    if (!repeats_along(key, small, codecs) || !repeats_along(key, nearer, codecs)) continue;
    Case larger = small;
    set_size(larger, key, 2 * key.value_in(small) + 3, Roundness::ragged);
    const Graph after = graph_of(larger);
    // With any other, nothing would read the copies, as with the rows of a table.
    if (after.output_elements() > before.output_elements()) {
      found.of_output.push_back(key);
    } else if (mask_of(after) != mask_of(before)) {
      found.under_mask.push_back(key);
    }
  }
  return found;
}

/// To an odd count of its units, which an offset that wraps around at a power of two cannot match.
bool halve(Case& tile, const SizeKey& key) {
  Case smaller = tile;
  const int64_t size = key.value_in(tile);
  if (!set_size(smaller, key, std::max<int64_t>(size / 2 - 1, 3), Roundness::ragged) ||
      key.value_in(smaller) >= size)
    return false;
  tile = std::move(smaller);
  return true;
}

}  // namespace

bool tile_is_confirmed(Case subject, Case tile, const Sample& drawn) {
  for (const SizeKey& key : size_keys(subject)) {
    const int64_t size = key.value_in(tile) * 3 / 2 + 1;
    if (size < key.value_in(subject)) set_size(subject, key, size, Roundness::ragged);
  }
  return outputs_repeat(graph_of(subject), graph_of(tile), drawn);
}

bool is_too_large_to_draw(const Case& subject) {
  constexpr int64_t most_bytes = int64_t{2} << 30;
  // Most cases are told by their work, which is quicker to ask for.
  const double work = work_of(subject);
  return work > 1e12 || (work > 1e9 && graph_of(subject).bytes() > most_bytes);
}

std::optional<Case> tile_of(const Case& subject, const Codecs& codecs) {
  const Graph whole = graph_of(subject);
  // A mask that repeats is not causal.
  if (const auto* attention = subject.get<FlashAttnExt>();
      attention != nullptr && attention->causal)
    return std::nullopt;
  if (whole.as_written || whole.staging || whole.reuses_memory || whole.outputs.size() > 1 ||
      subject.gradient || !cannot_judge(subject, codecs).empty())
    return std::nullopt;
  auto [keys, under_mask] = repeating_sizes(subject, codecs);
  Case tile = without_peer_name(subject);
  const double most_work = std::min(usual_tile_work, work_of(subject) / 16);
  while (!keys.empty() &&
         (work_of(tile) > most_work || graph_of(tile).bytes() > usual_tile_bytes)) {
    const auto longest =
        std::ranges::max_element(keys, {}, [&](const SizeKey& key) { return key.value_in(tile); });
    if (!halve(tile, *longest)) keys.erase(longest);
  }
  for (const SizeKey& key : under_mask) {
    constexpr int64_t columns = 33 * mask_run_columns;
    Case shorter = with_size(tile, key, columns);
    if (work_of(tile) > 10 * most_work && key.value_in(tile) >= 2 * columns &&
        work_if_judged(shorter) < INFINITY)
      tile = std::move(shorter);
  }
  const Graph small = graph_of(tile);
  return small.bytes() < whole.bytes() && holds_copies_of(whole, small) ? std::optional(tile)
                                                                        : std::nullopt;
}

}  // namespace test_ops
