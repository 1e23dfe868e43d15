// How each operator looks in ggml. A form serves both to build a node and to read one.
#pragma once

#include <algorithm>

#include "backends/ggml/import/seen_tensor.hpp"
#include "backends/ggml/nodes/node_site.hpp"
#include "ops/graph/operators.hpp"

namespace test_ops::ggml {

/// One of a node's op_params.
struct Word {
  Word(const char* name, std::vector<int32_t> known = {})
      : attribute(name), values(std::move(known)) {}

  /// Empty if the word is read in another way, or leaves the result alone.
  std::string_view attribute;
  /// Those whose meaning is known; empty for all.
  std::vector<int32_t> values;
};

using Words = std::vector<Word>;

inline Word any_word() {
  return {""};
}

inline Word zero_word() {
  return {"", {0}};
}

/// Gives the attributes that are no plain words.
using NodeReader = Settings (*)(const SeenTensor& node, const Inputs& sources);

struct Form {
  const Operator& op;
  NodeBuilder build;
  /// In ggml's order. Any later word must be zero.
  Words words{};
  NodeReader read = nullptr;
  /// What ggml calls it, if that is another of our operators.
  const Operator* disguise = nullptr;
};

using Forms = std::vector<Form>;

/// Where two have one name in ggml, the narrower comes first.
const Forms& all_forms();
/// Null if ggml lacks it.
const Form* form_of(const Operator& op);

Forms product_forms();
Forms reduction_forms();
Forms elementwise_forms();
Forms movement_forms();
Forms window_forms();
Forms scan_forms();
Forms training_forms();

/// For op_params that are the attributes in their order.
Words attributes_in_order(const Operator& op, Words before = {}, const Words& after = {});

/// For a constructor that takes so many inputs, and then the first attributes as these types.
template <size_t Inputs, typename... Number>
NodeBuilder calling(const char* name) {
  return [name](const NodeSite& site) {
    return [&]<size_t... I, size_t... N>(std::index_sequence<I...>, std::index_sequence<N...>) {
      return site.construct(name, site.inputs[I]...,
                            site.argument<Number>(site.node.op->attributes[N].name)...);
    }
    (std::make_index_sequence<Inputs>(), std::index_sequence_for<Number...>());
  };
}

/// The form whose constructor and op_params both have the attributes in their order.
template <size_t Inputs, typename... Number>
Form plain(const Operator& op, const char* constructor) {
  return {op, calling<Inputs, Number...>(constructor), attributes_in_order(op)};
}

/// The same form, for an op whose first operand may have these types only from ggml 1.0 on. Older
/// versions claim support for them, and abort.
inline Form with_later_types(Form form, TypeNames types) {
  form.build = [build = form.build, types = std::move(types)](const NodeSite& site) {
    const std::string& type = site.node.type(0).name;
    if (std::ranges::count(types, type) > 0 && site.ggml.is_older_than({1, 0, 0}))
      throw Inexpressible("this ggml has no " + std::string(site.node.op->name) + " in " + type);
    return build(site);
  };
  return form;
}

/// Refuses a node whose ids may be -1, or repeat, on a ggml that would read outside its experts.
void need_free_routing(const NodeSite& site);

}  // namespace test_ops::ggml
