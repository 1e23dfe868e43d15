#include "backends/faulty/node_faults.hpp"

#include <algorithm>

#include "ops/graph/gradient.hpp"
#include "reference/evaluate.hpp"

namespace test_ops {
namespace {

void compute_gradients(const Graph& graph, const Operands& operands, const Formulas& replaced) {
  const Values gradients =
      evaluate_outputs(graph, {operands, host_codecs(), {}}, {.replaced = replaced});
  std::span rest(gradients);
  for (const Tensor& output : operands.outputs) {
    for (int64_t row = 0; row < output.rows(); ++row, rest = rest.subspan(output.shape[0]))
      write_values(host_codecs(), output, row, rest.first(output.shape[0]));
  }
}

}  // namespace

const Codecs& host_codecs() {
  static const Codecs codecs;
  return codecs;
}

void compute(const NodeCall& call) {
  compute(call, formula_of(*call.node.op));
}

void compute(const NodeCall& call, const Formula& formula) {
  static constexpr Rounding plain_f32{.is_kernel = true};
  Values values;
  const auto write_to = [&](const Tensor& tensor, int64_t row, const BoundedRow& results) {
    values.resize(results.size());
    std::ranges::transform(results, values.begin(), &Bounded::value);
    write_values(host_codecs(), tensor, row, values);
  };
  const auto write = [&](int64_t row, const BoundedRow& results) {
    write_to(call.output, row, results);
  };
  const auto copy = [&](int64_t row, int64_t lane, const Operand& source, int64_t source_row) {
    const Type& type = source.type();
    const Tensor& from = source.tensor();
    std::byte* to = call.output.row(row) + type.bytes(lane);
    const int64_t blocks = from.shape[0] / type.block_size;
    const int64_t together = from.strides[0] == type.block_bytes ? blocks : 1;
    for (int64_t block = 0; block < blocks; block += together)
      std::memmove(to + block * type.block_bytes, from.row(source_row) + block * from.strides[0],
                   together * type.block_bytes);
  };
  const auto write_part = [&](size_t part, int64_t row, const BoundedRow& results) {
    write_to(call.operands.tensor(call.node.parts[part]), row, results);
  };
  const Method method{.rounding = &plain_f32};
  const Sample sample{{}, host_codecs(), {}};
  Evaluation evaluation{call.node, {},         call.output, &plain_f32, write,
                        copy,      write_part, method,      sample};
  for (const Tensor& input : call.inputs)
    evaluation.inputs.push_back(input.data == nullptr ? Operand()
                                                      : Operand(input, host_codecs(), &plain_f32));
  formula(evaluation);
}

void compute_graph(const Graph& graph, const Operands& operands) {
  if (has_gradients(graph)) return compute_gradients(graph, operands, {});
  for (const NodeCall& call : node_calls(graph, operands)) compute(call);
}

void NodeFaultList::add_to_gradient(std::string name, std::string description, const Operator& op,
                                    const Formula& formula) {
  const auto strikes = [&op](const CaseShapes& shapes) {
    return shapes.subject.gradient && op_name(shapes.subject) == op.name;
  };
  const auto run = [&op, formula](const Case& subject, const Operands& operands) {
    compute_gradients(graph_of(subject), operands, {{&op, formula}});
  };
  faults_.push_back(
      {std::move(name), "gradient", std::move(description), wrong_numbers, strikes, run, false});
}

void NodeFaultList::add(std::string name, std::string kind, std::string description,
                        Symptoms symptoms, const Trigger& strikes, const Kernel& run) {
  const auto strikes_any = [strikes](const CaseShapes& shapes) {
    return std::ranges::any_of(shapes.nodes, std::cref(strikes));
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
    formula_of (*at.node.op)(changed);
  });
}

NodeFaultList::Kernel misreading(void (*change)(Node&)) {
  return [change](NodeCall call) {
    change(call.node);
    compute(call);
  };
}

NodeFaultList::Kernel changing_input(size_t input,
                                     const std::function<void(int64_t row, Values&)>& change) {
  return [input, change](NodeCall call) {
    const Tensor given = call.inputs[input];
    const Layout dense = Layout::dense(given.type, given.shape);
    std::vector<std::byte> bytes(dense.extent());
    call.inputs[input] = {dense, bytes.data()};
    Values values(given.shape[0]);
    for (int64_t row = 0; row < given.rows(); ++row) {
      read_values(host_codecs(), given, row, values);
      change(row, values);
      write_values(host_codecs(), call.inputs[input], row, values);
    }
    compute(call);
  };
}

NodeFaultList::Trigger node_is(const Operator& op) {
  return [&op](const NodeCall& call) { return call.node.is(op); };
}

}  // namespace test_ops
