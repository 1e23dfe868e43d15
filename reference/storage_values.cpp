#include "reference/storage_values.hpp"

#include <algorithm>

#include "reference/bounded/tape.hpp"

namespace test_ops {

Operand StorageValues::operand(const std::optional<View>& view, const Rounding* rounding) const {
  if (!view) return {};
  if (std::byte* settled = settled_[view->storage])
    return {Tensor{view->layout, settled + view->offset}, sample_.codecs, rounding};
  if (!bounds_[view->storage].empty()) return {*view, bounds_[view->storage], rounding};
  return {sample_.operands.tensor(view), sample_.codecs, rounding};
}

void StorageValues::trace(const View& input, const Rounding* rounding) {
  BoundedRow values = operand(input, rounding).read_all();
  std::ranges::transform(values, values.begin(), Tape::variable);
  bounds_[input.storage] = std::move(values);
}

void StorageValues::prepare(size_t storage, size_t writer, const Rounding* rounding) {
  if (!bounds_[storage].empty() || !is_needed_after(writer, storage)) return;
  const Layout& whole = graph_.storages[storage].layout;
  bounds_[storage] = graph_.holds_input(storage)
                         ? operand(View{storage, whole}, rounding).read_all_exactly()
                         : BoundedRow(whole.elements());
}

void StorageValues::write(const View& view, int64_t row, int64_t lane, const BoundedRow& values) {
  BoundedRow& bounds = bounds_[view.storage];
  if (bounds.empty()) return;
  const FloatFormat format = StoredValue(view.layout.type).format();
  const auto [first, step] = offset_in_storage(view, row);
  // A fused kernel need not round what it does not store.
  for (const Bounded& x : values)
    bounds[first + step * lane++] = format == f32_format ? x : rounded_to(x, format);
}

void StorageValues::settle(size_t storage, size_t done) {
  if (!graph_.holds_output(storage) || bounds_[storage].empty() ||
      is_overwritten_after(done, storage))
    return;
  const Layout& whole = graph_.storages[storage].layout;
  if (sample_.computed != nullptr && !whole.type.integer()) {
    settled_[storage] = sample_.computed->storages[storage];
    return;
  }
  const Tensor own{whole, own_outputs_.emplace_back(whole.extent()).data()};
  const Operand found = bounds_of({storage, whole});
  Values values;
  for (int64_t row = 0; row < whole.rows(); ++row) {
    found.read_values(row, values);
    write_values(sample_.codecs, own, row, values);
  }
  settled_[storage] = own.data;
}

void StorageValues::release(size_t done) {
  for (size_t storage = 0; storage < bounds_.size(); ++storage) {
    if (!bounds_[storage].empty() && !is_needed_after(done, storage))
      bounds_[storage] = BoundedRow();
  }
}

bool StorageValues::is_overwritten_after(size_t done, size_t storage) const {
  return std::ranges::any_of(std::span(graph_.nodes).subspan(done + 1),
                             [&](const Node& node) { return node.writes(storage); });
}

bool StorageValues::is_written_whole(const View& view) const {
  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    const Node& node = graph_.nodes[index];
    if (node.writes(view.storage) && std::ranges::count(node.written(), view) > 0 &&
        !is_overwritten_after(index, view.storage))
      return true;
  }
  return false;
}

bool StorageValues::is_needed_after(size_t done, size_t storage) const {
  const auto reads_it = [&](const Node& node) { return node.reads(storage); };
  const auto is_read_at_the_end = [&](const View& output) {
    return output.storage == storage && !is_written_whole(output);
  };
  return std::ranges::any_of(std::span(graph_.nodes).subspan(done + 1), reads_it) ||
         std::ranges::any_of(graph_.outputs, is_read_at_the_end);
}

}  // namespace test_ops
