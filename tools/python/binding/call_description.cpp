#include "tools/python/binding/call_description.hpp"

#include <fmt/format.h>

#include "backends/plugin/plugin_parameters.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/sharp_data.hpp"
#include "ops/formats/fp8_codec.hpp"

namespace test_ops::python {
namespace {

Json parameter_value(const Field& field) {
  if (const auto* flag = std::get_if<bool*>(&field.value)) return **flag;
  if (std::holds_alternative<float*>(field.value)) return field.number();
  const std::span<int64_t> integers = field.integers();
  if (integers.empty() || field.printed_by_name) return field.text();
  if (std::holds_alternative<int64_t*>(field.value)) return integers[0];
  return std::vector(integers.begin(), integers.end());
}

Json describe_view(const View& view, const Arena& arena) {
  auto [type, shape, strides] = view.layout;
  if (type.quantized()) {
    shape[0] = type.bytes(shape[0]);
    strides[0] = 1;
  }
  return {{"name", arena.graph.storages[view.storage].name},
          {"type", type.name},
          {"shape", std::vector(shape.rbegin(), shape.rend())},
          {"strides", std::vector(strides.rbegin(), strides.rend())},
          {"offset", arena.offsets[view.storage] + view.offset}};
}

bool has_scattered_blocks(const std::optional<View>& view) {
  if (!view) return false;
  const auto& [type, shape, strides] = view->layout;
  return type.quantized() && shape[0] > type.block_size && strides[0] != type.block_bytes;
}

/// Of the keys that a plugin must ask for, a Python kernel gets those that stand for its mask.
PluginOps python_ops(const Case& subject) {
  return PluginOps(fmt::format("{}(causal,window)", op_name(subject)));
}

}  // namespace

const Codecs& python_codecs() {
  static const Codecs codecs = [] {
    Codecs all;
    add_fp8_codecs(all);
    return all;
  }();
  return codecs;
}

std::string beyond_python(const Case& subject) {
  if (subject.op().family == Family::graph) return "a Python kernel is given no GRAPH";
  const Graph graph = graph_of(subject);
  if (std::ranges::any_of(graph.inputs, has_scattered_blocks) ||
      std::ranges::any_of(graph.outputs, has_scattered_blocks))
    return "an array of bytes cannot hold blocks with gaps between them";
  return python_ops(subject).refusal(subject);
}

Json describe_call(Case subject, const Arena& arena) {
  Json call = {{"case", case_text(subject)}, {"op", op_name(subject)},
               {"bytes", arena.slot_bytes},  {"inputs", Json::array()},
               {"outputs", Json::array()},   {"parameters", Json::object()}};
  call["profiles"] = {"uniform", "exact", "hard"};
  if (has_long_sums(subject)) call["profiles"].push_back("sharp");
  for (const auto& view : arena.graph.inputs)
    call["inputs"].push_back(view ? describe_view(*view, arena) : Json());
  for (const View& view : arena.graph.outputs)
    call["outputs"].push_back(describe_view(view, arena));
  for (const Field& field : python_ops(subject).fields(subject))
    call["parameters"][std::string(field.name)] = parameter_value(field);
  // A key of 0 may stand for a value that follows from the others, as attention's scale does.
  const Node* node = arena.graph.sole_node();
  for (size_t i = 0; node != nullptr && i < node->attributes.size(); ++i) {
    const auto given = call["parameters"].find(std::string(node->op->attributes[i].name));
    const float* real = std::get_if<float>(&node->attributes[i]);
    if (real != nullptr && given != call["parameters"].end() && *given == 0) *given = *real;
  }
  return call;
}

}  // namespace test_ops::python
