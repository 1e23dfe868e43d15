#include <algorithm>

#include "backends/ggml/import/import.hpp"

namespace test_ops::ggml {
namespace {

bool lies_like(const View& view, const SeenTensor& seen) {
  return view.offset == seen.owner_offset && view.layout.lies_like(seen.layout());
}

bool is_same_node(const Node& node, SeenTensors tensors, const SeenTensor& seen) {
  for (size_t i = 0; i < seen.sources.size(); ++i) {
    const auto& operands = node.op->operands;
    if (i < operands.size() && operands[i].role == OperandRole::destination) {
      // A dense one has no shape of its own in a script.
      if (!seen.layout().is_dense() && !lies_like(node.output, seen)) return false;
    } else if (node.has(i) != (seen.sources[i] != absent) ||
               (node.has(i) && !lies_like(*node.inputs[i], tensors[seen.sources[i]]))) {
      return false;
    }
  }
  const bool has_choice = node.op->in_place != InPlace::never;
  return (!has_choice || node.in_place() == seen.in_place) &&
         attribute_difference(node, seen).empty();
}

}  // namespace

bool has_same_nodes(const Graph& graph, SeenTensors tensors) {
  const auto computes = [](const Node& node) { return !node.op->has(Trait::only_renames); };
  auto next = std::ranges::find_if(graph.nodes, computes);
  for (const SeenTensor& seen : tensors) {
    if (seen.role != SeenTensor::Role::node) continue;
    if (next == graph.nodes.end() || !is_same_node(*next, tensors, seen)) return false;
    next = std::find_if(next + 1, graph.nodes.end(), computes);
  }
  return next == graph.nodes.end();
}

}  // namespace test_ops::ggml
