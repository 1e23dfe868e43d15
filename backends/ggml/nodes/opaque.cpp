#include "backends/ggml/nodes/opaque.hpp"

#include <fmt/core.h>

namespace test_ops::ggml {
namespace {

/// Each holds four words of op_params.
constexpr std::array<std::string_view, 4> word_lists = {"words0", "words4", "words8", "words12"};

Operator copied_operator(std::string_view name, std::vector<Trait> traits) {
  Operator op{.name = name,
              .family = Family::graph,
              .summary = "",
              .operands = {},
              .attributes = {{"op", 0}, {"is_own_destination", false}},
              .traits = std::move(traits)};
  for (const std::string_view list : word_lists) op.attributes.push_back({list, Shape{}});
  return op;
}

const Operator opaque_op = copied_operator("OPAQUE", {});
const Operator opaque_view = copied_operator("OPAQUE_VIEW", {Trait::only_renames});

Tensor* copy_node(const NodeSite& site) {
  const View& output = site.node.output;
  const Shape& ne = output.layout.shape;
  const Shape& nb = output.layout.strides;
  Tensor* out =
      site.memory == nullptr
          ? site.call("new_tensor", site.context, site.output_type, 4, std::span<const int64_t>(ne))
          : site.call("view_4d", site.context, site.memory, ne[0], ne[1], ne[2], ne[3], nb[1],
                      nb[2], nb[3], output.offset);
  const auto assign = [&](const char* list, size_t index, auto& member, auto value) {
    assign_and_note(site.transcript, out, fmt::format("{}[{}]", list, index), member, value);
  };
  assign_and_note(site.transcript, out, "op", out->op, site.node.integer("op"));
  for (size_t i = 0; i < nb.size(); ++i) assign("nb", i, out->nb[i], nb[i]);
  for (size_t i = 0; i < std::size(out->op_params); ++i)
    assign("op_params", i, out->op_params[i], site.node.get<Shape>(word_lists[i / 4])[i % 4]);
  for (size_t i = 0; i < site.inputs.size(); ++i) assign("src", i, out->src[i], site.inputs[i]);
  if (site.node.flag("is_own_destination")) assign("src", 1, out->src[1], out);
  return out;
}

}  // namespace

Node opaque_node(const SeenTensor& seen, Inputs inputs) {
  // ggml_cast makes such a copy.
  const bool is_own_destination = seen.op.text() == ops::cpy.name && !inputs[1];
  Node node(seen.role == SeenTensor::Role::view ? opaque_view : opaque_op, std::move(inputs),
            {{"op", seen.op_number}, {"is_own_destination", is_own_destination}});
  for (size_t i = 0; i < word_lists.size(); ++i) {
    Shape words{};
    std::copy_n(&seen.parameters[i * words.size()], words.size(), words.begin());
    node.set(word_lists[i], words);
  }
  return node;
}

Forms opaque_forms() {
  return {{opaque_op, copy_node}, {opaque_view, copy_node}};
}

}  // namespace test_ops::ggml
