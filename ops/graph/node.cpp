#include "ops/graph/node.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {
namespace {

size_t attribute_index(const Operator& op, std::string_view name) {
  const auto found = std::ranges::find(op.attributes, name, &Attribute::name);
  if (found == op.attributes.end())
    throw std::logic_error(fmt::format("{} has no attribute {}", op.name, name));
  return found - op.attributes.begin();
}

bool is_among(const TypeNames& names, const Type& type) {
  return names.empty() || std::ranges::count(names, type.name) > 0;
}

}  // namespace

bool Operator::has(Trait trait) const {
  return std::ranges::count(traits, trait) > 0;
}

std::optional<size_t> Operator::operand_with(OperandRole role) const {
  const auto found = std::ranges::find(operands, role, &OperandSchema::role);
  return found == operands.end() ? std::nullopt : std::optional(found - operands.begin());
}

Node::Node(const Operator& own, Inputs operands, const Settings& settings)
    : op(&own), inputs(std::move(operands)) {
  inputs.resize(std::max(inputs.size(), own.operands.size()));
  for (size_t i = 0; i < own.operands.size(); ++i)
    require(inputs[i] || own.operands[i].optional, "operand '{}' is missing", own.operands[i].name);
  attributes.reserve(own.attributes.size());
  for (const Attribute& one : own.attributes) {
    require(!one.required || std::ranges::count(settings, one.name, &Setting::name) > 0,
            "{} is missing", one.name);
    attributes.push_back(one.value);
  }
  for (const Setting& setting : settings) set(setting.name, setting.value);
}

const AttributeValue& Node::attribute(std::string_view name) const {
  return attributes[attribute_index(*op, name)];
}

void Node::set(std::string_view name, AttributeValue value) {
  AttributeValue& own = attributes[attribute_index(*op, name)];
  if (own.index() != value.index())
    throw std::logic_error(fmt::format("{} of {} has another type", name, op->name));
  own = std::move(value);
}

bool Node::is_set(std::string_view name) const {
  return std::ranges::count(op->attributes, name, &Attribute::name) > 0 && flag(name);
}

int64_t Node::bound(size_t input) const {
  const auto own = op->operands[input].bound;
  return own != nullptr ? own(*this) : op->bound != nullptr ? op->bound(*this) : 0;
}

bool Node::takes_negatives(size_t input) const {
  // Beside a mask, the row numbers are a list with padding.
  return op->operands[input].role >= OperandRole::row_numbers &&
         (is_set("skip") || op->operand_with(OperandRole::mask));
}

Layout Node::infer_result() {
  for (size_t i = 0; i < attributes.size(); ++i) {
    const Attribute& one = op->attributes[i];
    if (!one.choices.empty())
      require_choice(one.name, std::get<int64_t>(attributes[i]), one.choices);
  }
  if (op->complete != nullptr) op->complete(*this);
  return op->result(*this);
}

std::string Node::undefined_type() const {
  for (size_t i = 0; i < op->operands.size(); ++i) {
    const OperandSchema& operand = op->operands[i];
    if (has(i) && !operand.holds_integers() &&
        !is_among(operand.types.empty() ? op->types : operand.types, type(i)))
      return type(i).name;
  }
  return {};
}

std::string Node::missing_variant() const {
  if (const std::string name = undefined_type(); !name.empty()) return name + " tensors";
  return op->missing_variant == nullptr ? "" : op->missing_variant(*this);
}

std::string Node::uncommon_type() const {
  const bool is_common = !has(0) || is_among(op->kernel_types, type(0));
  const std::string name = is_common ? undefined_type() : type(0).name;
  return name.empty() ? "" : fmt::format("{} in {}", op->name, name);
}

bool Node::reads(size_t storage) const {
  return std::ranges::any_of(inputs,
                             [&](const auto& view) { return view && view->storage == storage; });
}

bool Node::writes(size_t storage) const {
  if (!parts.empty()) return std::ranges::count(parts, storage, &View::storage) > 0;
  return output.storage == storage && !op->has(Trait::only_renames);
}

std::vector<View> Node::written() const {
  if (op->has(Trait::only_renames)) return {};
  return parts.empty() ? std::vector{output} : parts;
}

}  // namespace test_ops
