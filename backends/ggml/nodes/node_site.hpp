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
  /// The tensor in whose memory the output lies; null if it needs its own.
  Tensor* memory = nullptr;

  /// Calls ggml_NAME, whose parameters must have just the types of these arguments, but for a
  /// pointer in place of a span, and a number in place of a type.
  template <typename Result = Tensor*, typename... Arguments>
  Result call(const std::string& name, Arguments... arguments) const {
    // A parameter that ggml has added at the end gets a 1, and so shows when the node is read back.
    auto* function =
        reinterpret_cast<Result (*)(decltype(as_passed(arguments))..., int64_t, int64_t, float,
                                    float)>(find_function("ggml_" + name));
    if (std::is_same_v<Result, Tensor*> && constructor != nullptr) *constructor = "ggml_" + name;
    const auto trapped = [&](auto... passed) {
      if constexpr (std::is_void_v<Result>) {
        expect_return(name, [&] { function(passed..., 1, 1, 1, 1); });
      } else {
        Result result{};
        expect_return(name, [&] { result = function(passed..., 1, 1, 1, 1); });
        return result;
      }
    };
    return call_and_note(transcript, name, trapped, arguments...);
  }

  /// An attribute that is a number or a flag, as the type that a constructor takes.
  template <typename Number = int>
  Number argument(std::string_view name) const {
    const AttributeValue& value = node.attribute(name);
    if (const auto* real = std::get_if<float>(&value)) return static_cast<Number>(*real);
    const auto* flag = std::get_if<bool>(&value);
    return flag != nullptr ? static_cast<Number>(*flag)
                           : static_cast<Number>(std::get<int64_t>(value));
  }

  /// Calls a constructor, or its _inplace form if the node works in place.
  template <typename... Arguments>
  Tensor* construct(const std::string& name, Arguments... arguments) const {
    return call(node.in_place() ? name + "_inplace" : name, context, arguments...);
  }

  /// Throws Inexpressible or ConstructorChanged.
  void* find_function(const std::string& symbol) const;
  /// Throws ConstructorChanged.
  void expect_return(const std::string& name, const std::function<void()>& action) const;
  /// Throws ConstructorChanged unless it has the op, the operands and the attributes of our node.
  void read_back(const Tensor* built) const;
};

/// Throws Inexpressible.
using NodeBuilder = std::function<Tensor*(const NodeSite&)>;

inline void refuse_if(bool refused, const char* why) {
  if (refused) throw Inexpressible(why);
}

}  // namespace test_ops::ggml
