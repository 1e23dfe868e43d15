#include "ops/composite/statements.hpp"

#include <algorithm>
#include <numeric>

#include "ops/composite/views.hpp"
#include "ops/graph/operators.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {

std::vector<std::string> heads_with(const std::function<bool(const Operator&)>& is_wanted) {
  std::vector<std::string> heads;
  for (const Operator* op : all_operators()) {
    if (is_wanted(*op)) heads.push_back(lowercase(op->name));
  }
  return heads;
}

const Operator& operator_of(const std::string& head) {
  if (const Operator* op = find_operator(uppercase(head))) return *op;
  std::vector<std::string> heads = heads_with([](const Operator& /*op*/) { return true; });
  heads.insert(heads.end(), view_heads.begin(), view_heads.end());
  throw unknown_name("op of a graph", head, heads);
}

GivenAttributes parameters_of(const Statement& statement, const Operator& op, const Types& types) {
  GivenAttributes given{{}, op.in_place == InPlace::by_default};
  std::vector<std::string> names;
  for (const Attribute& attribute : op.attributes) names.emplace_back(attribute.name);
  if (op.in_place == InPlace::allowed || op.in_place == InPlace::by_default)
    names.emplace_back("inplace");
  for (const auto& [key, text] : statement.parameters) {
    require(!names.empty(), "{} has no parameters", statement.head);
    const size_t index = index_of_name("key", key, names);
    if (index == op.attributes.size()) {
      Field{key, &given.in_place}.assign(text, types);
      continue;
    }
    const Attribute& attribute = op.attributes[index];
    Setting& setting = given.settings.emplace_back(Setting{attribute.name, attribute.value});
    field_of(attribute, setting.value).assign(text, types);
  }
  return given;
}

std::vector<std::string> operand_names(const Statement& statement, const Operator& op) {
  require(statement.operands.size() <= op.operands.size(), "{} takes at most {} operands",
          statement.head, op.operands.size());
  std::vector names(op.operands.size(), std::string(no_operand));
  const std::vector<size_t> order = statement_order(op);
  for (size_t i = 0; i < order.size(); ++i) {
    if (i < statement.operands.size()) names[order[i]] = statement.operands[i];
    require(names[order[i]] != no_operand || op.operands[order[i]].optional,
            "operand {} is missing", i + 1);
  }
  return names;
}

std::vector<size_t> statement_order(const Operator& op) {
  std::vector<size_t> order(op.operands.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(),
                        [&](size_t i) { return op.operands[i].role == OperandRole::cache; });
  return order;
}

Statement statement_of(const Node& node, std::string name, std::vector<std::string> operands) {
  const Operator& op = *node.op;
  Statement statement{std::move(name), lowercase(op.name), {}};
  operands.resize(op.operands.size(), std::string(no_operand));
  for (const size_t index : statement_order(op)) statement.operands.push_back(operands[index]);
  while (!statement.operands.empty() && statement.operands.back() == no_operand)
    statement.operands.pop_back();
  for (size_t i = 0; i < op.attributes.size(); ++i) {
    const Attribute& attribute = op.attributes[i];
    AttributeValue value = node.attributes[i];
    if (value == attribute.value && !attribute.required) continue;
    const float* real = std::get_if<float>(&value);
    statement.parameters[std::string(attribute.name)] =
        real != nullptr ? fmt::format("{}", *real) : field_of(attribute, value).text();
  }
  const bool has_choice = op.in_place == InPlace::allowed || op.in_place == InPlace::by_default;
  if (has_choice && node.in_place() != (op.in_place == InPlace::by_default))
    statement.parameters["inplace"] = node.in_place() ? "1" : "0";
  return statement;
}

}  // namespace test_ops
