#include "ops/composite/lowering.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/composite/judged_tensors.hpp"
#include "ops/composite/views.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops {
namespace {

constexpr size_t most_statements = 256;

template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

const Type& type_in_any_capitals(std::string_view name, const Types& types) {
  const auto found = std::ranges::find_if(
      types, [&](const Type& type) { return differ_only_in_capitals(type.name, name); });
  return found == types.end() ? type_named(name, types) : *found;
}

class Lowering {
 public:
  explicit Lowering(const Types& types) : types_(types), graph_(result_.graph) {}

  LoweredScript run(const Script& script) {
    require(script.statements.size() <= most_statements, "a graph has at most {} statements",
            most_statements);
    for (const Statement& statement : script.statements) {
      result_.tensors[statement.name] = at_place(statement.name, [&] { return add(statement); });
      result_.node_cases.resize(graph_.nodes.size());
    }
    require(!writers_.empty(), "a graph needs an op, as in GRAPH(x=f32[64,5],y=silu[x])");
    std::vector<size_t> kept;
    for (const std::string& name : script.kept) {
      kept.push_back(at_place("out", [&] { return tensor(name).storage; }));
      require(writers_.contains(kept.back()), "out: no op writes '{}'", name);
    }
    graph_.outputs = judged_tensors(graph_, kept);
    graph_.as_written = true;
    graph_.reuses_memory = script.reuses_memory;
    return std::move(result_);
  }

 private:
  View add(const Statement& statement) {
    if (statement.is_input()) {
      require(statement.parameters.empty(), "an input has only a type and sizes");
      result_.uses.emplace_back();
      return graph_.add_input(statement.name, type_in_any_capitals(statement.head, types_),
                              parse_shape(statement.operands));
    }
    const std::string head = in_small_letters(statement.head);
    if (std::ranges::count(view_heads, head) > 0) {
      require(statement.operands.size() == 1, "{} takes one operand", head);
      return apply_view(statement, tensor(statement.operands[0]), graph_);
    }
    const auto form = node_forms().find(head);
    if (form == node_forms().end()) {
      std::vector<std::string> heads = keys_of(node_forms());
      heads.insert(heads.end(), view_heads.begin(), view_heads.end());
      throw unknown_name("op of a graph", head, heads);
    }
    return add_node(statement, form->second);
  }

  const View& tensor(const std::string& name) const {
    const auto found = result_.tensors.find(name);
    if (found == result_.tensors.end())
      throw unknown_name("tensor", name, keys_of(result_.tensors));
    if (const auto writer = overwritten_by_.find(name); writer != overwritten_by_.end())
      require(false, "'{}' has written over '{}'; read '{}'", writer->second, name, writer->second);
    return found->second;
  }

  Inputs operands_of(const Statement& statement, const NodeForm& form) const {
    require(statement.operands.size() <= form.operands.size(), "{} takes at most {} operands",
            statement.head, form.operands.size());
    Inputs operands(form.operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      const bool given = i < statement.operands.size() && statement.operands[i] != no_operand;
      require(given || form.operands[i].optional, "operand {} is missing", i + 1);
      if (!given) continue;
      const View& view = operands[i].emplace(tensor(statement.operands[i]));
      at_place(statement.operands[i],
               [&] { require_strides(view.layout, form.operands[i].strides); });
    }
    return operands;
  }

  NodeCase case_of(const Statement& statement, const NodeForm& form) const {
    NodeCase node{default_case(in_capitals(statement.head)), operands_of(statement, form)};
    if (op_name(node.subject) == "ROPE") node.set("n_dims", {node.shape(0)[0]});
    for (const auto& [key, value] : statement.parameters) {
      require(!form.parameters.empty(), "{} has no parameters", statement.head);
      index_of_name("key", key, form.parameters);
      node.field(key).assign(value, types_);
    }
    form.derive(node);
    return node;
  }

  View add_node(const Statement& statement, const NodeForm& form) {
    const NodeCase described = case_of(statement, form);
    const Graph alone = graph_of(described.subject);
    Node node = alone.nodes.at(0);
    Inputs operands = described.operands;
    std::optional<View> destination = node.in_place() ? operands[0] : std::nullopt;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i]) continue;
      const OperandRole role = form.operands[i].role;
      if (role == OperandRole::destination) destination = operands[i];
      const InputUse use{role, described.bound, i == 1 && node.op.starts_with("MUL_MAT"),
                         role == OperandRole::positions && node.as<Rope>().shift};
      at_place(statement.operands[i], [&] { note_use(*operands[i], use); });
    }
    if (node.op == "SQRT" || node.op == "LOG") require_no_negatives(operands[0].value());
    // Our node has the cache last.
    if (node.op == "SET_ROWS") std::rotate(operands.begin(), operands.begin() + 1, operands.end());
    operands.resize(node.inputs.size());
    check_operands(node, operands);
    if (destination) overwrite(destination->storage, statement.name, described.operands);
    const Layout result = node.output.layout;
    node.inputs = operands;
    node.output =
        destination ? *destination : graph_.add_storage(statement.name, result.type, result.shape);
    for (View& part : node.parts) part.storage = node.output.storage;
    writers_[node.output.storage] = graph_.nodes.size();
    result_.node_cases.emplace_back(described.subject);
    return graph_.add_node(std::move(node));
  }

  /// What follows a NaN has no right answer: a ranking of them, for one.
  void require_no_negatives(const View& operand) const {
    const auto writer = writers_.find(operand.storage);
    if (writer == writers_.end()) return;
    const std::vector<std::string> ops = {"ABS",      "EXP",      "RELU", "SIGMOID",
                                          "SOFTPLUS", "SOFT_MAX", "SQR",  "SQRT"};
    require(std::ranges::count(ops, graph_.nodes[writer->second].op) > 0,
            "its operand may be negative; it must be an input, or come from one of {}",
            fmt::join(ops, ", "));
  }

  /// Against those that the op's own case has.
  static void check_operands(const Node& alone, const Inputs& operands) {
    const bool is_binary =
        alone.op == "ADD" || alone.op == "SUB" || alone.op == "MUL" || alone.op == "DIV";
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i]) continue;
      const Layout& given = operands[i]->layout;
      const Layout& wanted = alone.inputs[i].value().layout;
      const bool widens = is_binary && i == 1 && given.type == Type{};
      require(given.shape == wanted.shape && (given.type == wanted.type || widens),
              "beside the other operands, {}{} should be {}{}", given.type.name,
              shape_list(given.shape), wanted.type.name, shape_list(wanted.shape));
    }
  }

  /// No order of the nodes may matter that their operands do not fix.
  void overwrite(size_t storage, const std::string& writer, const Inputs& operands) {
    const auto lies_there = [&](const auto& view) { return view && view->storage == storage; };
    const bool read_before = std::ranges::any_of(graph_.nodes, [&](const Node& node) {
      return node.reads(storage) && node.output.storage != storage;
    });
    require(!read_before, "it writes over '{}', which an earlier op reads",
            graph_.storages[storage].name);
    require(std::ranges::count_if(operands, lies_there) == 1,
            "it writes over '{}', which it also reads elsewhere", graph_.storages[storage].name);
    for (const auto& [name, view] : result_.tensors) {
      if (view.storage == storage) overwritten_by_[name] = writer;
    }
  }

  void note_use(const View& operand, const InputUse& use) {
    const bool is_index = use.role >= OperandRole::positions;
    require(operand.layout.type.integer() == is_index, "it must {}hold integers",
            is_index ? "" : "not ");
    Storage& storage = graph_.storages[operand.storage];
    require(use.role != OperandRole::distinct_row_numbers ||
                operand.layout.strides == storage.layout.strides,
            "row numbers that must differ cannot be reshaped or permuted");
    if (writers_.contains(operand.storage)) {
      require(use.role != OperandRole::mask && use.role != OperandRole::destination,
              "a mask or a destination must be an input that nothing has written");
      if (!is_index) return;
      const Node& ranking = graph_.nodes[writers_.at(operand.storage)];
      require(ranking.inputs[0].value().layout.shape[0] <= use.bound,
              "its numbers must be below {}", use.bound);
      return;
    }
    const auto input = std::ranges::find(graph_.inputs, operand.storage,
                                         [](const auto& view) { return view.value().storage; });
    InputUse& known = result_.uses[input - graph_.inputs.begin()];
    require(use.role != OperandRole::mask || operand == *input, "a mask must be a whole input");
    require(known.role == OperandRole::values || use.role == OperandRole::values ||
                use.role == known.role || is_index,
            "another op needs other data in it");
    known.role = std::max(known.role, use.role);
    known.multiplied = known.multiplied || use.multiplied;
    known.shifts = known.shifts || use.shifts;
    if (is_index) known.bound = std::min(known.bound, use.bound);
    require(
        known.role != OperandRole::distinct_row_numbers || storage.layout.shape[0] <= known.bound,
        "its rows cannot hold distinct numbers below {}", known.bound);
    storage.constant = storage.constant || use.role == OperandRole::weights;
  }

  const Types& types_;
  LoweredScript result_;
  Graph& graph_;
  /// By storage, the last node that wrote it.
  std::map<size_t, size_t> writers_;
  std::map<std::string, std::string> overwritten_by_;
};

}  // namespace

LoweredScript lower(const Script& script, const Types& types) {
  return Lowering(types).run(script);
}

}  // namespace test_ops
