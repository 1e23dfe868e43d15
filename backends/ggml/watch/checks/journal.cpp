#include "backends/ggml/watch/checks/journal.hpp"

#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {
namespace {

Ranges rows_set_by(const Tensor* node) {
  const std::vector<int64_t> named = TensorBytes().integers(node->src[1]);
  const size_t row_bytes = node->ne[0] / type_of(node).blck_size * node->nb[0];
  Ranges rows;
  for (int64_t batch = 0; batch < node->ne[2] * node->ne[3]; ++batch) {
    const size_t start = batch % node->ne[2] * node->nb[2] + batch / node->ne[2] * node->nb[3];
    for (const int64_t row : named) {
      if (row >= 0 && row < node->ne[1]) rows.push_back({start + row * node->nb[1], row_bytes});
    }
  }
  return coalesced(node, std::move(rows));
}

}  // namespace

Journal::Journal(Nodes nodes) : nodes_(nodes), computing_(computing_nodes(nodes)) {
  std::set<const Tensor*> operands;
  for (const size_t index : computing_) {
    const Tensor* node = nodes[index];
    if (is_custom(node)) problem_ = "a custom op may not be safe to run twice";
    for (const Tensor* source : sources_of(node)) {
      if (index_.contains(origin_of(source))) last_reader_[origin_of(source)] = index;
      if (!index_.contains(storage_of(source)) && !is_weights(source)) operands.insert(source);
    }
    last_reader_[node] = index_[node] = index;
  }
  // The allocator gives their memory to later results.
  for (const Tensor* operand : operands) {
    const auto overwrites = [&](size_t index) {
      return overlap(nodes[index], operand) && !writes_state(nodes[index]);
    };
    if (std::ranges::any_of(computing_, overwrites)) keep(operand, extent_of(operand));
  }
}

bool Journal::writes_state(const Tensor* node) const {
  return !index_.contains(storage_of(node));
}

bool Journal::outlasts(const Tensor* node, size_t end) const {
  const size_t reader = last_reader_.at(node);
  return writes_state(node) || reader >= end || reader == index_.at(node) ||
         (node->flags & ggml::flag_output) != 0;
}

void Journal::keep(const Tensor* tensor, const Ranges& ranges) {
  if (!can_be_rewritten(tensor))
    problem_ = "the graph changes a tensor that its device may have rearranged";
  if (problem_.empty()) entries_.push_back({tensor, ranges, read_ranges(tensor, ranges)});
}

void Journal::note(const Group& group) {
  for (const Tensor* node : group.nodes) {
    if (op_of(node) == "SET_ROWS" && !group.holds(origin_of(node->src[1])) &&
        can_be_read_back(node->src[1]))
      written_[node] = rows_set_by(node);
    // A result that a second run fails to write must not keep the value from the first.
    if (outlasts(node, nodes_.size()))
      keep(node, written_.contains(node) ? written_[node] : extent_of(node));
  }
  for (const Tensor* updated : group.updated_operands()) keep(updated, extent_of(updated));
}

void Journal::restore() const {
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry)
    write_ranges(entry->tensor, entry->ranges, entry->bytes);
}

Snapshot Journal::snapshot(size_t end) const {
  Snapshot values;
  for (const size_t index : computing_) {
    const Tensor* node = nodes_[index];
    if (index >= end || !outlasts(node, end) || !can_be_read_back(node)) continue;
    values.emplace_back(
        node, read_ranges(node, written_.contains(node) ? written_.at(node) : extent_of(node)));
  }
  return values;
}

}  // namespace test_ops::watch
