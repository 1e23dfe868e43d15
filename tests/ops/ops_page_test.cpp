// The tables at the end of docs/ops.md, which follow from the operators and the recipes.
#include <fmt/format.h>

#include "ops/cases/case.hpp"
#include "tests/generated_page.hpp"

namespace test_ops {
namespace {

/// Floats without their trailing zeros.
std::string setting_text(const Field& field) {
  float* const* real = std::get_if<float*>(&field.value);
  std::string value = real != nullptr ? fmt::format("{}", **real) : field.text();
  if (!field.choice_name().empty()) value = field.choice_name();
  return fmt::format("{}={}", field.name, value);
}

std::string in_code(const std::vector<std::string>& words) {
  return words.empty() ? "" : fmt::format("`{}`", fmt::join(words, " "));
}

std::string operands_text(const Operator& op) {
  std::vector<std::string> names;
  for (const OperandSchema& operand : op.operands)
    names.push_back(fmt::format(fmt::runtime(operand.optional ? "({})" : "{}"), operand.name));
  return fmt::format("{}", fmt::join(names, ", "));
}

/// The keys, with the attributes first. An attribute that is no key has only its name.
std::pair<std::string, std::string> attributes_and_keys(const Recipe& recipe) {
  Case usual(recipe);
  Fields fields = fields_of(usual);
  // Every op has these, and the page says so once.
  std::erase_if(fields, [](const Field& field) { return field.name.starts_with("memory"); });
  std::vector<std::string> attributes;
  std::vector<std::string> keys;
  const Operator* op = recipe.own_operator;
  for (const Attribute& attribute : op == nullptr ? std::vector<Attribute>{} : op->attributes) {
    AttributeValue value = attribute.value;
    attributes.push_back(attribute.required ? std::string(attribute.name)
                                            : setting_text(field_of(attribute, value)));
  }
  for (const Field& field : fields) {
    const std::string text = setting_text(field);
    const auto same = std::ranges::find(attributes, text);
    if (same == attributes.end()) keys.push_back(text);
    if (field.on_request) *(same == attributes.end() ? keys.end() - 1 : same) += "†";
  }
  return {in_code(attributes), in_code(keys)};
}

std::string fusion_row(const Recipe& recipe) {
  const Graph graph = graph_of(Case(recipe));
  std::vector<std::string_view> nodes;
  for (const Node& node : graph.nodes) {
    if (!node.written().empty()) nodes.push_back(node.op->name);
  }
  return fmt::format("| {} | {} | {} | {} |\n", recipe.name,
                     family_names()[static_cast<size_t>(recipe.family)], fmt::join(nodes, ", "),
                     attributes_and_keys(recipe).second);
}

std::string generated_tables() {
  std::string text;
  for (size_t family = 0; family < family_names().size(); ++family) {
    std::string rows;
    for (const Operator* op : all_operators()) {
      if (static_cast<size_t>(op->family) != family) continue;
      const auto [attributes, keys] = attributes_and_keys(recipe_named(op->name));
      rows += fmt::format("| {} | {} | {} | {} | {} |\n", op->name, op->summary, operands_text(*op),
                          attributes, keys);
    }
    if (!rows.empty())
      text += fmt::format(
          "\n## Family `{}`\n\n| op | computes | operands | attributes | further keys |\n| --- | "
          "--- | --- | --- | --- |\n{}",
          family_names()[family], rows);
  }
  text +=
      "\n## Fusions\n\n| op | family | nodes at its defaults | keys |\n| --- | --- | --- | --- |\n";
  for (const auto& recipe : all_recipes()) {
    if (recipe->own_operator == nullptr && recipe->family != Family::graph)
      text += fusion_row(*recipe);
  }
  return text;
}

TEST(OpsPage, HasTheTablesOfTheOperators) {
  expect_generated_end("ops.md", generated_tables());
}

}  // namespace
}  // namespace test_ops
