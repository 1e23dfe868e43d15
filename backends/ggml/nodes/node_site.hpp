#pragma once

#include <functional>

#include "backends/ggml/graph.hpp"

namespace test_ops::ggml {

/// What the constructor of one node is given.
struct NodeSite {
  const Library& ggml;
  Context* context;
  const Node& node;
  /// Null for an absent one.
  std::vector<Tensor*> inputs;
  const Library::KnownType* output_type;
  /// For a constructor that is handed the output, or another view of an input.
  std::function<Tensor*(const View&)> tensor_of;
  /// Mostly null.
  Transcript* transcript;
  /// Takes the name of the last constructor called, unless it is null.
  std::string* constructor = nullptr;

  /// Calls ggml_NAME, whose parameters must have just the types of these arguments, but for a
  /// pointer in place of a span, and a number in place of a type.
  template <typename Result = Tensor*, typename... Arguments>
  Result call(const std::string& name, Arguments... arguments) const {
    auto* function = reinterpret_cast<Result (*)(decltype(as_passed(arguments))...)>(
        ggml.symbol("ggml_" + name));
    if (function == nullptr) throw Inexpressible("this ggml has no ggml_" + name);
    if (std::is_same_v<Result, Tensor*> && constructor != nullptr) *constructor = "ggml_" + name;
    return call_and_note(transcript, name, function, arguments...);
  }

  /// The same for a constructor, or for its _inplace form if the node works in place.
  template <typename... Arguments>
  Tensor* construct(const std::string& name, Arguments... arguments) const {
    return call(node.in_place() ? name + "_inplace" : name, context, arguments...);
  }
};

/// Throws Inexpressible.
using NodeBuilder = std::function<Tensor*(const NodeSite&)>;

inline void refuse_if(bool refused, const char* why) {
  if (refused) throw Inexpressible(why);
}

/// For a constructor that takes the node's inputs, and then its numbers as these types.
template <size_t Inputs, typename... Number>
NodeBuilder typed(const char* name) {
  return [name](const NodeSite& site) {
    return [&]<size_t... I, size_t... N>(std::index_sequence<I...>, std::index_sequence<N...>) {
      return site.construct(name, site.inputs[I]...,
                            static_cast<Number>(site.node.as<Numbers>().at(N))...);
    }
    (std::make_index_sequence<Inputs>(), std::index_sequence_for<Number...>());
  };
}

template <size_t>
using Float = float;

/// The same for one whose numbers are all floats.
template <size_t Inputs, size_t Floats = 0>
NodeBuilder direct(const char* name) {
  return [name]<size_t... F>(std::index_sequence<F...>) {
    return typed<Inputs, Float<F>...>(name);
  }
  (std::make_index_sequence<Floats>());
}

}  // namespace test_ops::ggml
