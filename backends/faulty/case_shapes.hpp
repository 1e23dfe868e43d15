#pragma once

#include "backends/kernel_call.hpp"

namespace test_ops {

/// One node at its addresses, as a kernel is given it. A fault may change any of this.
struct NodeCall {
  const Graph& graph;
  const Operands& operands;
  Node node;
  std::vector<Tensor> inputs;
  Tensor output;
};

std::vector<NodeCall> node_calls(const Graph& graph, const Operands& operands);

/// What a fault may look at to tell whether it strikes a case. No address holds anything.
class CaseShapes {
 public:
  explicit CaseShapes(const Case& of_case);
  CaseShapes(const CaseShapes&) = delete;
  CaseShapes& operator=(const CaseShapes&) = delete;

  const Case& subject;
  /// If a kernel of `cpu` runs it.
  std::optional<KernelCall> kernel;
  /// Otherwise, unless it is a gradient.
  std::vector<NodeCall> nodes;

 private:
  Graph graph_;
  std::vector<std::byte> stand_ins_;
  Operands operands_;
};

}  // namespace test_ops
