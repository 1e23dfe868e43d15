#pragma once

#include "backends/faulty/fault.hpp"
#include "reference/formula.hpp"

namespace test_ops {

const Codecs& host_codecs();

/// A correct kernel: the node's formula, with each step rounded to f32.
void compute(const NodeCall& call);
/// The same with another formula.
void compute(const NodeCall& call, const Formula& formula);
/// Computes each node in turn.
void compute_graph(const Graph& graph, const Operands& operands);

/// Collects the faults of ops that have no kernel of ours. They lie in one node of a graph.
class NodeFaultList {
 public:
  explicit NodeFaultList(std::vector<Fault>& faults) : faults_(faults) {}

  using Trigger = std::function<bool(const NodeCall&)>;
  using Kernel = std::function<void(NodeCall)>;
  void add(std::string name, std::string kind, std::string description, Symptoms symptoms,
           const Trigger& strikes, const Kernel& run);
  /// A wrong backward pass: that of a formula which has the op's values, and other slopes.
  void add_to_gradient(std::string name, std::string description, const Operator& op,
                       const Formula& formula);

 private:
  std::vector<Fault>& faults_;
};

inline const Symptoms wrong_numbers = {"mismatch"};

/// A kernel that has another formula than its node's.
NodeFaultList::Kernel computing(const Formula& formula);
/// A kernel that has its node's formula, and changes each row before it is stored.
NodeFaultList::Kernel changing_rows(const std::function<void(BoundedRow&)>& change);
/// A kernel that is given other attributes than its node has.
NodeFaultList::Kernel misreading(void (*change)(Node&));
/// A kernel that reads the rows of one input with a change.
NodeFaultList::Kernel changing_input(size_t input,
                                     const std::function<void(int64_t row, Values&)>& change);
/// Strikes each node of this op.
NodeFaultList::Trigger node_is(const Operator& op);

}  // namespace test_ops
