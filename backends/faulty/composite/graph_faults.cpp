// Faults in how a backend fuses nodes, and in what it remembers of the last graph.
#include <algorithm>

#include "backends/faulty/node_faults.hpp"

namespace test_ops {
namespace {

/// The RMS_NORM just before this MUL, which a backend would fuse with it; otherwise null.
const Node* norm_before(const NodeCall& call) {
  const std::vector<Node>& nodes = call.graph.nodes;
  const auto own = std::ranges::find(nodes, call.node.output, &Node::output);
  if (!call.graph.as_written || !call.node.is(ops::mul) || own == nodes.begin()) return nullptr;
  const Node& before = *std::prev(own);
  return before.is(ops::rms_norm) && before.output.layout == call.node.output.layout ? &before
                                                                                     : nullptr;
}

/// Strikes such a MUL if this operand of it is the norm, or is not.
NodeFaultList::Trigger multiplies_norm(size_t operand, bool is_norm = true) {
  return [=](const NodeCall& call) {
    const Node* norm = norm_before(call);
    return norm != nullptr && (call.node.inputs[operand] == norm->output) == is_norm;
  };
}

}  // namespace

void add_graph_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add("fused-for-one-reader", "fusion",
           "RMS_NORM and MUL are fused although another node reads the norm", wrong_numbers,
           multiplies_norm(0), [](const NodeCall& call) {
             compute(call);
             std::fill_n(call.inputs[0].data, call.inputs[0].extent(), std::byte{0});
           });
  list.add(
      "fused-in-one-order", "fusion",
      "fused with RMS_NORM, MUL takes its second operand for the weights even if that is the norm",
      wrong_numbers, multiplies_norm(1), [](NodeCall call) {
        call.inputs[0] = call.inputs[1];
        compute(call);
      });
  list.add("fused-strangers", "fusion",
           "a MUL is fused with the RMS_NORM before it, which it does not read", wrong_numbers,
           multiplies_norm(0, false), [](NodeCall call) {
             call.inputs[0] = call.operands.tensor(norm_before(call)->output);
             compute(call);
           });
  list.add(
      "stale-parameters", "stale", "the last graph is replayed if only a node's parameters differ",
      wrong_numbers,
      [](const NodeCall& call) { return call.graph.earlier && call.node.is(ops::scale); },
      [](NodeCall call) {
        for (const Node& earlier : call.graph.earlier->nodes) {
          if (earlier.op == call.node.op && earlier.output == call.node.output)
            call.node.attributes = earlier.attributes;
        }
        compute(call);
      });
}

}  // namespace test_ops
