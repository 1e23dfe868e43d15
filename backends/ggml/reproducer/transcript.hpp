#pragma once

#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// The calls that built a graph, which can be written out as C.
class Transcript {
 public:
  /// An argument as C spells it, or what must first get a name.
  using Argument = std::variant<std::string, const void*, std::vector<Tensor*>>;

  static Argument argument(const Context* /*context*/) { return std::string("ctx"); }
  static Argument argument(const Tensor* tensor) { return static_cast<const void*>(tensor); }
  static Argument argument(const ComputeGraph* graph) { return static_cast<const void*>(graph); }
  static Argument argument(bool value) { return std::string(value ? "true" : "false"); }
  static Argument argument(std::integral auto value) { return std::to_string(value); }
  static Argument argument(float value);
  static Argument argument(const Library::KnownType* type);
  static Argument argument(std::span<int> values);
  static Argument argument(std::span<const int64_t> values);
  static Argument argument(std::span<Tensor*> all) { return std::vector(all.begin(), all.end()); }

  /// `result` is null unless the call gave a pointer, of type `result_type`.
  void add_call(std::string function, std::vector<Argument> arguments, const void* result = nullptr,
                std::string result_type = {});
  /// For a constructor that turns out not to have it.
  void drop_last_argument() { calls_.back().arguments.pop_back(); }
  /// `tensor->member = value`
  void add_assignment(const Tensor* tensor, std::string member, Argument value);
  /// Only the first name counts. Any text will do.
  void name(const void* made, const std::string& wanted);

  std::vector<std::string> statements();
  /// It is known once the statements are.
  std::string name_of(const void* made) const { return made == nullptr ? "NULL" : names_.at(made); }

 private:
  struct Call {
    /// Empty for an assignment.
    std::string function;
    std::vector<Argument> arguments;
    const void* result;
    std::string result_type;
  };

  std::string text_of(const Argument& argument) const;

  std::vector<Call> calls_;
  std::map<const void*, std::string> names_;
};

template <typename Value>
Value as_passed(Value value) {
  return value;
}
template <typename Element>
Element* as_passed(std::span<Element> values) {
  return values.data();
}
inline int as_passed(const Library::KnownType* type) {
  return type->id;
}

/// Calls ggml_NAME, and notes that in the transcript if there is one.
template <typename Function, typename... Arguments>
auto call_and_note(Transcript* transcript, std::string_view name, Function function,
                   Arguments... arguments) {
  using Result = decltype(function(as_passed(arguments)...));
  const auto note = [&](auto... result) {
    if (transcript != nullptr)
      transcript->add_call(std::string(name), {Transcript::argument(arguments)...}, result...);
  };
  if constexpr (std::is_pointer_v<Result>) {
    Result result = function(as_passed(arguments)...);
    note(result, std::is_same_v<Result, Tensor*> ? "ggml_tensor" : "ggml_cgraph");
    return result;
  } else {
    note();
    return function(as_passed(arguments)...);
  }
}

/// Sets a member of a tensor, and notes that in the transcript if there is one.
template <typename Member, typename Value>
void assign_and_note(Transcript* transcript, const Tensor* tensor, const std::string& name,
                     Member& member, Value value) {
  if (member == static_cast<Member>(value)) return;
  member = static_cast<Member>(value);
  if (transcript != nullptr) transcript->add_assignment(tensor, name, Transcript::argument(member));
}

}  // namespace test_ops::ggml
