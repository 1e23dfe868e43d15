#include "backends/faulty/case_shapes.hpp"

namespace test_ops {

std::vector<NodeCall> node_calls(const Graph& graph, const Operands& operands) {
  std::vector<NodeCall> calls;
  for (const Node& node : graph.nodes) {
    calls.push_back({graph, operands, node, {}, operands.tensor(node.output)});
    for (const auto& view : node.inputs) calls.back().inputs.push_back(operands.tensor(view));
  }
  return calls;
}

CaseShapes::CaseShapes(const Case& of_case)
    : subject(of_case), graph_(graph_of(of_case)), stand_ins_(graph_.storages.size()) {
  std::vector<std::byte*> addresses;
  for (std::byte& stand_in : stand_ins_) addresses.push_back(&stand_in);
  operands_ = bind_operands(graph_, addresses);
  if (has_kernel(subject)) {
    kernel = kernel_call(subject, operands_);
  } else if (!subject.gradient) {
    nodes = node_calls(graph_, operands_);
  }
}

}  // namespace test_ops
