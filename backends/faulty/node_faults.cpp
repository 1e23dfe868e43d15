#include "backends/faulty/node_faults.hpp"

#include <algorithm>

#include "reference/values.hpp"

namespace test_ops {
namespace {

std::vector<NodeCall> node_calls(const Graph& graph, const Operands& operands) {
  std::vector<NodeCall> calls;
  for (const Node& node : graph.nodes) {
    calls.push_back({graph, operands, node, {}, operands.tensor(node.output)});
    for (const auto& view : node.inputs) calls.back().inputs.push_back(operands.tensor(view));
  }
  return calls;
}

}  // namespace

const Codecs& host_codecs() {
  static const Codecs codecs;
  return codecs;
}

void compute(const NodeCall& call) {
  compute(call, formula_of(call.node.op));
}

void compute(const NodeCall& call, const Formula& formula) {
  static constexpr Rounding plain_f32{.is_kernel = true};
  Values values;
  const auto write = [&](int64_t row, const BoundedRow& results) {
    values.resize(results.size());
    std::ranges::transform(results, values.begin(), &Bounded::value);
    write_values(host_codecs(), call.output, row, values);
  };
  const auto copy = [&](int64_t row, const Operand& source, int64_t source_row) {
    std::memmove(call.output.row(row), source.tensor().row(source_row),
                 call.output.type.bytes(call.output.shape[0]));
  };
  Evaluation evaluation{call.node, {}, call.output, &plain_f32, write, copy};
  for (const Tensor& input : call.inputs)
    evaluation.inputs.push_back(input.data == nullptr ? Operand()
                                                      : Operand(input, host_codecs(), &plain_f32));
  formula(evaluation);
}

void compute_graph(const Graph& graph, const Operands& operands) {
  for (const NodeCall& call : node_calls(graph, operands)) compute(call);
}

void NodeFaultList::add(std::string name, std::string kind, std::string description,
                        Symptoms symptoms, const Trigger& strikes, const Kernel& run) {
  const auto strikes_any = [strikes](const Case& subject, const Operands& operands) {
    const Graph graph = graph_of(subject);
    return std::ranges::any_of(node_calls(graph, operands), strikes);
  };
  const auto run_all = [strikes, run](const Case& subject, const Operands& operands) {
    const Graph graph = graph_of(subject);
    for (const NodeCall& call : node_calls(graph, operands))
      strikes(call) ? run(call) : compute(call);
  };
  faults_.push_back({std::move(name), std::move(kind), std::move(description), std::move(symptoms),
                     strikes_any, run_all, false});
}

NodeFaultList::Kernel computing(const Formula& formula) {
  return [formula](const NodeCall& call) { compute(call, formula); };
}

NodeFaultList::Kernel changing_rows(const std::function<void(BoundedRow&)>& change) {
  return computing([change](const Evaluation& at) {
    Evaluation changed = at;
    changed.write = [&](int64_t row, BoundedRow values) {
      change(values);
      at.write(row, values);
    };
    formula_of(at.node.op)(changed);
  });
}

NodeFaultList::Trigger node_is(std::string_view op) {
  return [op](const NodeCall& call) { return call.node.op == op; };
}

}  // namespace test_ops
