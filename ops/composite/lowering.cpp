#include "ops/composite/lowering.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/composite/judged_tensors.hpp"
#include "ops/composite/node_keys.hpp"
#include "ops/composite/statements.hpp"
#include "ops/composite/views.hpp"
#include "ops/memory/staging.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

constexpr size_t most_statements = 256;

template <typename Map>
std::vector<std::string> names_in(const Map& map) {
  std::vector<std::string> keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

const Type& type_ignoring_case(std::string_view name, const Types& types) {
  const auto found = std::ranges::find_if(
      types, [&](const Type& type) { return equal_ignoring_case(type.name, name); });
  return found == types.end() ? type_named(name, types) : *found;
}

/// What single cases may do, and no model does.
void require_usual_types(const Node& node) {
  const auto destination = node.op->operand_with(OperandRole::destination);
  require(!destination || !node.has(*destination) || !node.type(*destination).quantized(),
          "only set_rows can write into a quantized tensor");
}

/// No node keeps what such an operand must be like.
bool is_fixed_pattern(OperandRole role) {
  return role == OperandRole::mask || role == OperandRole::hadamard_matrix ||
         role == OperandRole::lower_triangle;
}

/// Whether an earlier node gives what an operand must hold.
void require_fit_result(const Node& writer, const View& operand, const InputUse& use) {
  require(!is_fixed_pattern(use.role) && use.role != OperandRole::destination,
          "{} gives it, but it must be an input that nothing has written", writer.op->name);
  const auto reaches = [&](const View& part) {
    return part.storage == operand.storage &&
           part.offset + part.layout.extent() >= operand.offset + operand.layout.extent();
  };
  require(writer.parts.empty() || std::ranges::any_of(writer.parts, reaches),
          "{} does not write all of it", writer.op->name);
  if (use.role < OperandRole::integers) return;
  require(writer.op->has(Trait::ranks), "its integers must be an input, or come from a ranking");
  require(use.role <= OperandRole::picks || writer.shape(0)[0] <= use.bound,
          "its numbers must be below {}", use.bound);
  const bool ranks_each_row_apart = writer.output.layout.rows() == writer.layout(0).rows();
  require(use.role != OperandRole::distinct_row_numbers || ranks_each_row_apart,
          "its numbers must differ, and those of {} need not", writer.op->name);
}

class Lowering {
 public:
  explicit Lowering(const Types& types) : types_(types), graph_(result_.graph) {}

  LoweredScript run(const Script& script) {
    require(script.statements.size() <= most_statements, "a graph has at most {} statements",
            most_statements);
    checks_operands_ = script.checks_operands;
    for (const Statement& statement : script.statements) {
      result_.tensors[statement.name] =
          with_context(statement.name, [&] { return add(statement); });
      result_.node_cases.resize(graph_.nodes.size());
    }
    require(!writers_.empty(), "a graph needs an op, as in GRAPH(x=f32[64,5],y=silu[x])");
    std::vector<size_t> kept;
    for (const std::string& name : script.kept) {
      kept.push_back(with_context("out", [&] { return tensor(name).storage; }));
      require(writers_.contains(kept.back()), "out: no op writes '{}'", name);
    }
    graph_.outputs = judged_tensors(graph_, kept);
    graph_.as_written = true;
    graph_.reuses_memory = script.reuses_memory;
    if (script.reuses_memory && script.computes_activations) compute_activations(graph_);
    return std::move(result_);
  }

 private:
  View add(const Statement& statement) {
    if (statement.is_input()) {
      require(statement.parameters.empty(), "an input has only a type and sizes");
      result_.uses.emplace_back();
      return graph_.add_input(statement.name, type_ignoring_case(statement.head, types_),
                              parse_shape(statement.operands));
    }
    const std::string head = lowercase(statement.head);
    if (std::ranges::count(view_heads, head) > 0) {
      require(statement.operands.size() == 1, "{} takes one operand", head);
      return apply_view(statement, tensor(statement.operands[0]), graph_);
    }
    return add_node(statement, operator_of(head));
  }

  const View& tensor(const std::string& name) const {
    const auto found = result_.tensors.find(name);
    if (found == result_.tensors.end())
      throw unknown_name("tensor", name, names_in(result_.tensors));
    if (const auto writer = overwritten_by_.find(name); writer != overwritten_by_.end())
      require(false, "'{}' has written over '{}'; read '{}'", writer->second, name, writer->second);
    return found->second;
  }

  View add_node(const Statement& statement, const Operator& op) {
    const std::vector<std::string> names = operand_names(statement, op);
    Inputs operands(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] == no_operand) continue;
      const View& view = operands[i].emplace(tensor(names[i]));
      if (!checks_operands_) continue;
      with_context(names[i], [&] { require_strides(view.layout, op.operands[i].strides); });
    }
    const auto [settings, in_place] = parameters_of(statement, op, types_);
    Node wanted(op, operands, settings);
    require_usual_types(wanted);
    graph_.apply(statement.name, std::move(wanted), in_place);
    const Node& node = graph_.nodes.back();
    require(node.output.layout.elements() > 0, "its result would be empty");
    for (size_t i = 0; i < names.size(); ++i) {
      if (operands[i]) with_context(names[i], [&] { note_use(*operands[i], use_of(node, i)); });
    }
    if (op.has(Trait::rejects_negatives)) require_no_negatives(operands[0].value());
    for (const View& part : node.written()) note_overwrite(part.storage, statement.name, operands);
    for (const View& part : node.written()) writers_[part.storage] = graph_.nodes.size() - 1;
    result_.node_cases.emplace_back(keys_of(node));
    return node.output;
  }

  size_t input_of(const View& view) const {
    return std::ranges::find(graph_.inputs, view.storage,
                             [](const auto& one) { return one.value().storage; }) -
           graph_.inputs.begin();
  }

  InputUse use_of(const Node& node, size_t operand) const {
    const Operator& op = *node.op;
    const OperandRole role = op.operands[operand].role;
    InputUse use{role,
                 node.bound(operand),
                 operand == 1 && op.multiplies(),
                 role == OperandRole::positions && node.flag("shift"),
                 node.takes_negatives(operand),
                 node.is_set("dup")};
    const auto mask = op.operand_with(OperandRole::mask);
    if (!mask || !node.has(*mask)) return use;
    if (operand == *mask && node.is(ops::flash_attn_ext) && node.integer("n_kv_max") > 0)
      use.most_open = node.integer("n_kv_max");
    // Only a list that is drawn in its own shape can be matched with its mask.
    use.takes_negatives =
        use.takes_negatives && std::ranges::count(graph_.inputs, node.inputs[operand]) > 0;
    if (use.takes_negatives)
      use.masks = {static_cast<uint16_t>(input_of(node.inputs[*mask].value()))};
    return use;
  }

  /// What follows a NaN has no right answer: a ranking of them, for one.
  void require_no_negatives(const View& operand) const {
    const auto writer = writers_.find(operand.storage);
    if (writer == writers_.end()) return;
    const auto is_fit = [](const Operator& op) { return op.has(Trait::never_negative); };
    if (is_fit(*graph_.nodes[writer->second].op)) return;
    require(false, "its operand may be negative; it must be an input, or come from one of {}",
            fmt::join(heads_with(is_fit), ", "));
  }

  /// The names of what it held are no longer valid.
  void note_overwrite(size_t storage, const std::string& writer, const Inputs& operands) {
    const auto lies_there = [&](const auto& view) { return view && view->storage == storage; };
    require(std::ranges::count_if(operands, lies_there) <= 1,
            "it writes over '{}', which it also reads elsewhere", graph_.storages[storage].name);
    for (const auto& [name, view] : result_.tensors) {
      if (view.storage == storage) overwritten_by_[name] = writer;
    }
  }

  void note_use(const View& operand, const InputUse& use) {
    const bool is_index = use.role >= OperandRole::integers;
    const bool may_be_either = !checks_operands_ && use.role == OperandRole::values;
    require(operand.layout.type.integer() == is_index || may_be_either, "it must {}hold integers",
            is_index ? "" : "not ");
    Storage& storage = graph_.storages[operand.storage];
    require(use.role != OperandRole::distinct_row_numbers ||
                operand.layout.strides == storage.layout.strides,
            "row numbers that must differ cannot be reshaped or permuted");
    if (const auto writer = writers_.find(operand.storage); writer != writers_.end())
      return require_fit_result(graph_.nodes[writer->second], operand, use);
    const size_t input = input_of(operand);
    InputUse& known = result_.uses[input];
    require(!is_fixed_pattern(use.role) || operand == graph_.inputs[input],
            "it must be a whole input, so that it can be drawn as this op needs it");
    require(known.role == OperandRole::values || use.role == OperandRole::values ||
                use.role == known.role || is_index,
            "another op needs other data in it");
    known.role = std::max(known.role, use.role);
    known.multiplied = known.multiplied || use.multiplied;
    known.shifts = known.shifts || use.shifts;
    known.takes_negatives = known.takes_negatives && use.takes_negatives;
    known.repeats = known.repeats || use.repeats;
    known.most_open = std::min(known.most_open, use.most_open);
    known.masks.insert(known.masks.end(), use.masks.begin(), use.masks.end());
    if (is_index) known.bound = std::min(known.bound, use.bound);
    require(
        known.role != OperandRole::distinct_row_numbers || storage.layout.shape[0] <= known.bound,
        "its rows cannot hold distinct numbers below {}", known.bound);
    storage.constant = storage.constant || use.role == OperandRole::weights;
  }

  const Types& types_;
  LoweredScript result_;
  Graph& graph_;
  bool checks_operands_ = true;
  /// By storage, the last node that wrote it.
  std::map<size_t, size_t> writers_;
  std::map<std::string, std::string> overwritten_by_;
};

}  // namespace

LoweredScript lower(const Script& script, const Types& types) {
  return Lowering(types).run(script);
}

}  // namespace test_ops
