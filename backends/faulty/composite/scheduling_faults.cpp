// Faults of a scheduler, of tensor parallelism, and of the transfers between devices.
#include <algorithm>

#include "backends/faulty/node_faults.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops {
namespace {

bool reads_result_of(const Node& reader, const Node& writer) {
  return reader.reads(writer.output.storage) && !writer.op->has(Trait::only_renames);
}

/// The last node, if it writes over an input that an earlier one reads, and waits for none of them.
bool ends_with_free_overwrite(const CaseShapes& shapes) {
  if (shapes.nodes.size() < 2 || !shapes.nodes[0].graph.as_written) return false;
  const NodeCall& last = shapes.nodes.back();
  const std::span earlier = std::span(shapes.nodes).first(shapes.nodes.size() - 1);
  return last.graph.holds_input(last.node.output.storage) &&
         std::ranges::none_of(
             earlier,
             [&](const NodeCall& call) { return reads_result_of(last.node, call.node); }) &&
         std::ranges::any_of(earlier, [&](const NodeCall& call) {
           return call.node.reads(last.node.output.storage) &&
                  !call.node.op->has(Trait::only_renames);
         });
}

void run_last_node_first(const Case& subject, const Operands& operands) {
  const Graph graph = graph_of(subject);
  const std::vector<NodeCall> calls = node_calls(graph, operands);
  compute(calls.back());
  for (const NodeCall& call : std::span(calls).first(calls.size() - 1)) compute(call);
}

bool is_split_product(const Graph& graph, const Node& node) {
  return graph.as_written && node.is(ops::mul_mat) &&
         graph.holds_whole_weights(node.inputs[0].value().storage);
}

bool reads_sum_over_devices(const NodeCall& call) {
  return call.node.is(ops::add) && std::ranges::count_if(call.graph.nodes, [&](const Node& node) {
                                     return is_split_product(call.graph, node) &&
                                            reads_result_of(call.node, node);
                                   }) == 2;
}

NodeFaultList::Trigger transfers_gapped_rows(Transfer function) {
  return [=](const NodeCall& call) {
    const auto& staging = call.graph.staging;
    return staging && staging->transfer && staging->transfer->function == function &&
           !call.inputs[0].is_dense();
  };
}

}  // namespace

void add_scheduling_faults(std::vector<Fault>& faults) {
  faults.push_back({"write-before-read", "between devices",
                    "an optimizer moves a write to a state before the node that reads the old one",
                    wrong_numbers, ends_with_free_overwrite, run_last_node_first, false});
  NodeFaultList list(faults);
  list.add(
      "leftover-rows", "between devices",
      "a split of over 1,024 rows gives those past the last whole tile to a device with no share",
      wrong_numbers,
      [](const NodeCall& call) {
        return is_split_product(call.graph, call.node) && call.output.shape[0] > 1024 &&
               call.output.shape[0] % 128 != 0;
      },
      changing_rows([](BoundedRow& row) { row.back() = Bounded(0); }));
  list.add("late-sum", "between devices",
           "of two products that are split by k, one is read before its partial sums are added",
           wrong_numbers, reads_sum_over_devices,
           changing_input(1, [](int64_t /*row*/, Values& values) {
             for (double& value : values) value /= 2;
           }));
  list.add("rows-end-to-end", "between devices",
           "a strided read from a device takes the rows to lie end to end",
           {"unwritten", "mismatch"}, transfers_gapped_rows(Transfer::get_2d_async),
           [](NodeCall call) {
             Tensor& source = call.inputs[0];
             source.strides[1] = source.type.bytes(source.shape[0]);
             compute(call);
           });
  list.add("fill-at-start", "between devices", "a fill starts an element before its offset",
           {"stray-write", "unwritten"}, transfers_gapped_rows(Transfer::memset),
           [](NodeCall call) {
             call.output.data -= call.output.type.block_bytes;
             compute(call);
           });
}

}  // namespace test_ops
