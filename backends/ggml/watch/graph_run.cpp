#include "backends/ggml/watch/graph_run.hpp"

#include <utility>

#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {
namespace {

/// From the program's own input, since the scheduler fills its copy only later.
Positions positions_of(Nodes nodes, const BuiltGraph& built) {
  const auto rope = std::ranges::find_if(nodes, [](const Tensor* node) {
    return op_of(node) == "ROPE" && node->src[1]->op == 0 && node->ne[2] > 0;
  });
  if (rope == nodes.end()) return {};
  const auto before = std::ranges::find(built, *rope, &BuiltNode::node);
  const Tensor* given = before != built.end() ? before->sources[1] : (*rope)->src[1];
  if (given->op != 0 || given->data == nullptr || !can_be_read_back(given)) return {};
  std::vector<int64_t> positions = TensorBytes().integers(given);
  positions.resize((*rope)->ne[2]);
  return {std::ranges::min(positions), std::ranges::max(positions)};
}

}  // namespace

GraphRun::GraphRun(Process& owner, Nodes nodes, const BuiltGraph& built)
    : process(owner),
      nodes_(nodes),
      built_(built),
      number_(++owner.graphs),
      positions_(positions_of(nodes, built)),
      seen_(nodes.size()) {
  Hash hash;
  for (const size_t index : computing_nodes(nodes)) hash.add_form(nodes[index]);
  shape_ = hash.value();
  process.schedule.note_context(std::max(number_, positions_.highest));
  is_checked_ = process.schedule.take_turn(shape_).depth != Depth::none;
  if (process.nan_was_sought.contains(shape_))
    seeks_nan_ = !std::exchange(process.nan_was_sought[shape_], true);
}

Turn GraphRun::turn_of(const Group& group) {
  Hash hash;
  const uint64_t identity = group.identity();
  hash.add(identity);
  hash.add(alike_[identity]++);
  return process.schedule.take_turn(hash.value());
}

void GraphRun::announce(int64_t nodes, int64_t new_nodes) {
  process.connection.announce({std::exchange(is_announced_, true) ? 0 : 1, nodes, new_nodes});
}

Location GraphRun::locate(const Tensor* node, std::string_view device,
                          std::string_view server) const {
  return {.graph = number_,
          .layer = layer_of(node, nodes_),
          .positions = positions_,
          .threads = device == "CPU" ? cpu_threads.load() : 0,
          .device = device,
          .server = server,
          .weights_buffer = {}};
}

Check GraphRun::check_of(Check::Kind kind, const Tensor* node, const Split& split) const {
  return {.kind = kind,
          .location = locate(node, split.device(), split.server()),
          .node = name_of(node),
          .op = op_of(node)};
}

std::optional<size_t> GraphRun::start_of(Nodes split) const {
  const std::less<> is_before;
  if (is_before(split.data(), nodes_.data()) ||
      is_before(nodes_.data() + nodes_.size(), split.data() + split.size()))
    return std::nullopt;
  return split.data() - nodes_.data();
}

void GraphRun::note_seen(Nodes split) {
  if (const auto start = start_of(split))
    std::fill_n(seen_.begin() + static_cast<ptrdiff_t>(*start), split.size(), true);
}

void GraphRun::end() {
  if (std::ranges::count(seen_, false) == 0) return;
  std::map<std::string_view, int64_t> counts;
  for (const size_t index : computing_nodes(nodes_)) {
    if (!seen_[index]) ++counts[op_of(nodes_[index])];
  }
  for (const auto& [op, count] : counts) {
    announce(count, 0);
    process.connection.report({.kind = Check::Kind::seen,
                               .result = Check::Result::not_judged,
                               .op = op,
                               .nodes = count,
                               .reason = "the scheduler ran it where watch cannot see"});
  }
}

}  // namespace test_ops::watch
