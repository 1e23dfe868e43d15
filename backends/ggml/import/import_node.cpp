#include <bit>
#include <cfloat>
#include <cmath>

#include "backends/ggml/import/import.hpp"
#include "backends/ggml/nodes/forms.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

/// As the attribute's type.
AttributeValue decoded(const Attribute& attribute, int32_t word) {
  if (std::holds_alternative<float>(attribute.value))
    return std::clamp(std::bit_cast<float>(word), -FLT_MAX, FLT_MAX);
  if (std::holds_alternative<bool>(attribute.value)) return word != 0;
  return word;
}

Settings read_words(const Form& form, const SeenTensor& seen) {
  Settings settings;
  for (size_t i = 0; i < seen.parameters.size(); ++i) {
    const Word word = i < form.words.size() ? form.words[i] : zero_word();
    require(word.values.empty() || std::ranges::count(word.values, seen.parameters[i]) > 0,
            "test-ops does not know what its op_params[{}] asks for", i);
    const auto attribute = std::ranges::find(form.op.attributes, word.attribute, &Attribute::name);
    if (attribute != form.op.attributes.end())
      settings.push_back({word.attribute, decoded(*attribute, seen.parameters[i])});
  }
  return settings;
}

Inputs read_sources(const Operator& op, SeenTensors tensors, const SeenTensor& seen) {
  Inputs inputs(op.operands.size());
  for (size_t i = 0; i < seen.sources.size(); ++i) {
    if (seen.sources[i] == absent) continue;
    require(i < inputs.size(), "test-ops does not know its operand src[{}]", i);
    const View& view = inputs[i].emplace(
        View{static_cast<size_t>(seen.sources[i]), tensors[seen.sources[i]].layout()});
    require(std::ranges::min(view.layout.shape) > 0, "its operand src[{}] is empty", i);
  }
  return inputs;
}

Settings read_attributes(const Form& form, const SeenTensor& seen, const Inputs& inputs) {
  Settings settings = read_words(form, seen);
  if (form.read != nullptr)
    std::ranges::move(form.read(seen, inputs), std::back_inserter(settings));
  return settings;
}

/// ggml keeps some numbers only after a function of them.
bool is_about(const AttributeValue& seen, const AttributeValue& wanted) {
  const float* real = std::get_if<float>(&wanted);
  if (real == nullptr) return seen == wanted;
  const float finite = std::clamp(*real, -FLT_MAX, FLT_MAX);
  return std::abs(std::get<float>(seen) - finite) <= 1e-5F * std::abs(finite);
}

Node read_as(const Form& form, SeenTensors tensors, int index) {
  const SeenTensor& seen = tensors[index];
  const Operator& op = form.op;
  const Inputs inputs = read_sources(op, tensors, seen);
  for (size_t i = 0; i < inputs.size(); ++i)
    require(inputs[i] || op.operands[i].optional, "it has no operand src[{}]", i);
  const Settings settings = read_attributes(form, seen, inputs);
  for (const auto& [name, value] : settings) {
    const float* real = std::get_if<float>(&value);
    require(real == nullptr || std::isfinite(*real), "its {} is no number", name);
  }
  Node node(op, inputs, settings);
  node.output = {static_cast<size_t>(index), node.infer_result()};
  // A script cannot write over what it also reads as another operand.
  const bool in_place = seen.in_place && op.in_place != InPlace::never &&
                        std::ranges::count(seen.sources, seen.sources[0]) == 1;
  if (in_place) node.output = inputs[0].value();
  if (const auto destination = op.operand_with(OperandRole::destination))
    node.inputs.resize(*destination);
  const std::string variant = node.missing_variant();
  require(variant.empty(), "test-ops cannot judge {} in {}", variant, op.name);
  return node;
}

}  // namespace

std::string attribute_difference(const Node& node, const SeenTensor& seen) {
  const Form& form = *form_of(*node.op);
  if (seen.op.text() != (form.disguise != nullptr ? *form.disguise : form.op).name)
    return fmt::format("its op is {}", seen.op.text());
  Node read = node;
  try {
    for (auto& [name, value] : read_attributes(form, seen, node.inputs)) read.set(name, value);
    if (node.op->complete != nullptr) node.op->complete(read);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  for (size_t i = 0; i < node.attributes.size(); ++i) {
    if (!is_about(read.attributes[i], node.attributes[i]))
      return fmt::format("its {} is another", node.op->attributes[i].name);
  }
  return {};
}

bool only_chooses_data(std::string_view op, std::string_view flag) {
  const Operator* own = find_operator(op);
  if (own == nullptr) return false;
  const auto attribute = std::ranges::find(own->attributes, flag, &Attribute::name);
  return attribute != own->attributes.end() && attribute->value == AttributeValue(false) &&
         std::ranges::count(form_of(*own)->words, flag, &Word::attribute) == 0;
}

Node import_node(SeenTensors tensors, int index) {
  std::string reason = "test-ops has no reference for this op";
  for (const Form& form : all_forms()) {
    const Operator& named = form.disguise != nullptr ? *form.disguise : form.op;
    if (named.name != tensors[index].op.text() || named.has(Trait::only_renames)) continue;
    try {
      return read_as(form, tensors, index);
    } catch (const std::invalid_argument& error) {
      reason = error.what();
    }
  }
  throw Opaque(reason);
}

}  // namespace test_ops::ggml
