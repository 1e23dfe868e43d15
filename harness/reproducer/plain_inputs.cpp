#include "harness/reproducer/plain_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/values.hpp"

namespace test_ops {
namespace {

constexpr int64_t most_blocks_kept_whole = 24;
constexpr int64_t most_bytes_kept_whole = 128;

/// Indices that differ within a row must go on doing so, so their rows are repeated whole.
int64_t blocks_in_period(const InputPattern& pattern, const Layout& layout) {
  const int64_t few = pattern.period < 16 ? 1 : 3;
  if (layout.type.integer()) return layout.shape[0] * (layout.shape[0] < 16 ? 2 * few + 1 : few);
  return layout.type.quantized() ? few : pattern.period;
}

std::vector<std::byte> first_bytes(const View& view, const std::byte* storage, int64_t most) {
  std::vector<std::byte> bytes;
  view.for_each_stretch([&](int64_t offset, int64_t count) {
    bytes.insert(bytes.end(), storage + offset,
                 storage + offset + std::min(count, most - std::ssize(bytes)));
  });
  return bytes;
}

/// Half of them from each end of the range.
std::map<int64_t, float> extremes_of(const Values& values, int64_t count) {
  std::vector<int64_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int64_t index) { return std::isnan(values[index]); });
  std::ranges::stable_sort(order, {}, [&](int64_t index) { return values[index]; });
  std::map<int64_t, float> extremes;
  for (int64_t i = 0; i < std::min(count / 2, std::ssize(order)); ++i) {
    for (const int64_t index : {order[i], order[order.size() - 1 - i]})
      extremes[index] = static_cast<float>(values[index]);
  }
  return extremes;
}

/// The values that lead their rows by most. Each keeps its lead, now over `background`.
std::map<int64_t, float> spikes_of(const Values& values, int64_t row_length, int64_t count,
                                   double background) {
  std::multimap<double, int64_t, std::greater<>> by_lead;
  for (int64_t start = 0; start < std::ssize(values); start += row_length) {
    int64_t top = start;
    double second = -INFINITY;
    for (int64_t i = start + 1; i < start + row_length; ++i) {
      const bool leads = values[i] > values[top];
      second = std::fmax(second, values[leads ? top : i]);
      top = leads ? i : top;
    }
    if (const double lead = values[top] - second; lead > 0 && std::isfinite(lead))
      by_lead.emplace(lead, top);
  }
  std::map<int64_t, float> spikes;
  for (const auto& [lead, index] : by_lead) {
    if (std::ssize(spikes) < count) spikes[index] = static_cast<float>(background + lead);
  }
  return spikes;
}

Filling simplify(const InputPattern& pattern, const View& view, const Tensor& whole,
                 const Codecs& codecs) {
  const Type& type = whole.type;
  const int64_t extent = whole.extent();
  const bool small =
      extent <= most_bytes_kept_whole && extent <= most_blocks_kept_whole * type.block_bytes;
  if (pattern.period == 0 || small) return {{whole.data, whole.data + extent}};

  // The gaps of a view hold poison, which must not spread into it.
  Filling filling{
      first_bytes(view, whole.data, blocks_in_period(pattern, view.layout) * type.block_bytes)};
  if (!type.integer() && !type.quantized()) {
    const Values values = read_outputs({whole}, codecs);
    filling.exceptions = extremes_of(values, pattern.kept_extremes);
    std::vector<float> repeated(filling.pattern.size() / type.block_bytes);
    codecs.of(type).decode(filling.pattern.data(), repeated);
    filling.exceptions.merge(
        spikes_of(values, whole.shape[0], pattern.kept_spikes, std::ranges::max(repeated)));
  }
  for (int64_t i = 0; i < extent; ++i) whole.data[i] = filling.pattern[i % filling.pattern.size()];
  for (const auto& [index, value] : filling.exceptions)
    codecs.of(type).encode(std::span(&value, 1), whole.data + index * type.block_bytes);
  return filling;
}

}  // namespace

std::vector<Filling> apply_pattern(const InputPattern& pattern, const Graph& graph,
                                   const Operands& operands, const Codecs& codecs) {
  std::vector<Filling> fillings(graph.storages.size());
  for (const auto& view : graph.inputs) {
    if (!view || !fillings[view->storage].pattern.empty()) continue;
    const Tensor whole{graph.storages[view->storage].layout, operands.storages[view->storage]};
    fillings[view->storage] = simplify(pattern, *view, whole, codecs);
  }
  return fillings;
}

}  // namespace test_ops
