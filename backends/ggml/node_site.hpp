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
  int output_type;
  /// The tensor of the output, for a constructor that is handed it.
  std::function<Tensor*()> destination;

  /// Calls ggml_NAME, whose parameters must have just the types of these arguments.
  template <typename Result = Tensor*, typename... Arguments>
  Result call(const std::string& name, Arguments... arguments) const {
    auto* function = reinterpret_cast<Result (*)(Arguments...)>(ggml.symbol("ggml_" + name));
    if (function == nullptr) throw Inexpressible("this ggml has no ggml_" + name);
    return function(arguments...);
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

/// For a constructor that takes the node's inputs, and then its numbers.
template <size_t Inputs, size_t Floats = 0>
NodeBuilder direct(const char* name) {
  return [name](const NodeSite& site) {
    return [&]<size_t... I, size_t... F>(std::index_sequence<I...>, std::index_sequence<F...>) {
      return site.construct(name, site.inputs[I]..., site.node.number(F)...);
    }
    (std::make_index_sequence<Inputs>(), std::make_index_sequence<Floats>());
  };
}

}  // namespace test_ops::ggml
