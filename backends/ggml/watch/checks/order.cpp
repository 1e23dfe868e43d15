#include "backends/ggml/watch/checks/order.hpp"

#include "backends/ggml/watch/checks/difference.hpp"
#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {

OrderCheck::OrderCheck(const GraphRun& run, const Split& split) : run_(run), split_(split) {
  const Nodes nodes = split.nodes();
  if (!run.is_checked() || run.built().empty() || !run.start_of(nodes)) return;
  std::unordered_map<const Tensor*, size_t> built_at;
  for (const BuiltNode& built : run.built()) built_at.emplace(built.node, built_at.size());
  const std::vector<size_t> computing = computing_nodes(nodes);
  std::unordered_multimap<const Tensor*, size_t> writers;
  for (const size_t index : computing) {
    if (nodes[index]->view_src != nullptr) writers.emplace(nodes[index]->view_src, index);
  }
  for (const size_t index : computing) {
    const Tensor* node = nodes[index];
    std::vector<const Tensor*> used = sources_of(node);
    // Its result is a whole cache, of which it writes only some rows.
    if (op_of(node) != "SET_ROWS") used.push_back(node);
    for (const Tensor* tensor : used) {
      for (auto [one, end] = writers.equal_range(storage_of(tensor)); one != end; ++one) {
        const Tensor* writer = nodes[one->second];
        const bool was_earlier = built_at[node] < built_at[writer];
        if (was_earlier != (index < one->second) && overlap(tensor, writer) &&
            can_be_read_back(tensor))
          hazards_.emplace(writer, Hazard{node, tensor, was_earlier});
      }
    }
  }
  if (hazards_.empty() && !computing.empty())
    run.process.connection.report(run.check_of(Check::Kind::order, nodes[computing[0]], split));
}

void OrderCheck::before(const Group& group) {
  for (const Tensor* writer : group.nodes) {
    for (auto [one, end] = hazards_.equal_range(writer); one != end; ++one)
      one->second.before = TensorBytes().packed(one->second.used, {});
  }
}

void OrderCheck::after(const Group& group) {
  for (const Tensor* writer : group.nodes) {
    while (const auto entry = hazards_.extract(writer)) {
      const Hazard& hazard = entry.mapped();
      Check check = run_.check_of(Check::Kind::order, hazard.moved, split_);
      const std::string changed =
          differing_bytes(TensorBytes().packed(hazard.used, {}), hazard.before);
      if (!changed.empty()) {
        check.result = Check::Result::fail;
        check.reason = std::string("the backend's optimizer runs it ") +
                       (hazard.was_earlier ? "after" : "before") + " the " +
                       std::string(op_of(writer)) + " '" + std::string(name_of(writer)) +
                       "', against the graph's order; that node changes '" +
                       std::string(name_of(hazard.used)) + "' in " + changed;
      }
      run_.process.connection.report(check);
    }
  }
}

}  // namespace test_ops::watch
