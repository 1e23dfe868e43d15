// The lists at the end of docs/ops.md, which follow from the operators and the recipes.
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

/// One sentence of an op's entry; empty if there are no words.
std::string labelled(std::string_view label, const std::vector<std::string>& words) {
  return words.empty() ? "" : fmt::format(" {}: `{}`.", label, fmt::join(words, " "));
}

std::string operands_text(const Operator& op) {
  std::vector<std::string> names;
  for (const OperandSchema& operand : op.operands)
    names.push_back(fmt::format(fmt::runtime(operand.optional ? "({})" : "{}"), operand.name));
  return names.empty() ? "" : fmt::format(" Operands: {}.", fmt::join(names, ", "));
}

/// The attributes, and those keys that `list` does not show or that a plugin must ask for. An
/// attribute that has no default has only its name.
std::string attributes_and_keys(const Recipe& recipe) {
  Case usual(recipe);
  std::vector<std::string> attributes;
  std::vector<std::string> keys;
  const Operator* op = recipe.own_operator;
  for (const Attribute& attribute : op == nullptr ? std::vector<Attribute>{} : op->attributes) {
    AttributeValue value = attribute.value;
    attributes.push_back(attribute.required ? std::string(attribute.name)
                                            : setting_text(field_of(attribute, value)));
  }
  for (const Field& field : fields_of(usual)) {
    // Every op has these, and the page says so once.
    if (field.name.starts_with("memory")) continue;
    const std::string text = setting_text(field);
    const std::string marked = field.on_request ? text + "†" : text;
    const bool is_listed = field.shown == Shown::always || field.shown == Shown::in_peer_text;
    if (const auto same = std::ranges::find(attributes, text); same != attributes.end())
      *same = marked;
    else if (field.on_request || !is_listed)
      keys.push_back(marked);
  }
  return labelled("Attributes", attributes) + labelled("More keys", keys);
}

/// Neighbours that have the same operands, attributes and keys share an entry.
std::string family_entries(Family family) {
  std::string text;
  std::string shared;
  for (const Operator* op : all_operators()) {
    if (op->family != family) continue;
    const std::string details = operands_text(*op) + attributes_and_keys(recipe_named(op->name));
    if (details != shared) text += shared + "\n-";
    shared = details;
    text += fmt::format(" **{}**: {}.", op->name, op->summary);
  }
  return text + shared;
}

std::string fusion_entry(const Recipe& recipe) {
  const Graph graph = graph_of(Case(recipe));
  std::vector<std::string_view> nodes;
  for (const Node& node : graph.nodes) {
    if (!node.written().empty()) nodes.push_back(node.op->name);
  }
  return fmt::format("- **{}**: {}.{}\n", recipe.name, fmt::join(nodes, ", "),
                     attributes_and_keys(recipe));
}

std::string generated_lists() {
  std::string text;
  for (size_t family = 0; family < family_names().size(); ++family) {
    const std::string entries = family_entries(static_cast<Family>(family));
    if (!entries.empty())
      text += fmt::format("\n## Family `{}`\n{}\n", family_names()[family], entries);
  }
  text += "\n## Fusions\n\nEach is listed with the nodes that it has at its defaults.\n\n";
  for (const auto& recipe : all_recipes()) {
    if (recipe->own_operator == nullptr && recipe->family != Family::graph)
      text += fusion_entry(*recipe);
  }
  return text;
}

TEST(OpsPage, HasTheListsOfTheOperators) {
  expect_generated_end("ops.md", generated_lists());
}

}  // namespace
}  // namespace test_ops
