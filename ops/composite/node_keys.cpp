#include "ops/composite/node_keys.hpp"

#include "ops/composite/operand_keys.hpp"

namespace test_ops {
namespace {

bool have_same_tensors(const Node& one, const Node& other) {
  const auto are_alike = [](const std::optional<View>& a, const std::optional<View>& b) {
    return a && b ? a->layout.type == b->layout.type && a->layout.shape == b->layout.shape
                  : !a && !b;
  };
  return std::ranges::equal(one.inputs, other.inputs, are_alike) &&
         are_alike(one.output, other.output);
}

}  // namespace

Case keys_of(const Node& node) {
  Case subject = default_case(node.op->name);
  const Fields fields = fields_of(subject);
  // Relatives share a list of keys, so one that this recipe lacks is left out.
  const auto set = [&](std::string_view name, const AttributeValue& value) {
    const auto field = std::ranges::find(fields, name, &Field::name);
    if (field != fields.end()) set_field(*field, value);
  };
  if (node.has(0)) {
    set("type", node.type(0));
    for (const char* name : {"ne", "ne_a"}) set(name, node.shape(0));
  }
  set("inplace", node.in_place());
  for (size_t i = 0; i < node.attributes.size(); ++i)
    set(node.op->attributes[i].name, node.attributes[i]);
  for (const auto& [name, value] : operand_keys(node)) set(name, value);
  return subject;
}

bool is_case_of(const Case& subject, const Node& node) {
  if (!is_valid(subject)) return false;
  const std::vector<Node> own = graph_of(subject).nodes;
  return own.size() == 1 && own[0].op == node.op && own[0].attributes == node.attributes &&
         have_same_tensors(own[0], node);
}

}  // namespace test_ops
