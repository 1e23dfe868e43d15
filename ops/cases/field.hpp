#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/tensor/type.hpp"

namespace test_ops {

/// The coarsest format that an op may use for its sums, or for an operand. With `usual` the backend
/// chooses.
enum class Precision { usual, f32, bf16, f16, q8, q4 };

/// When a parameter at its default is still printed.
enum class Shown {
  always,
  in_peer_text,
  never,
  /// A flag that is printed, once it is set, as its name alone.
  as_word
};

/// One value of a parameter that is an enumeration. It is printed as its number, as
/// test-backend-ops does, and may be written by its name.
struct Choice {
  std::string_view name;
  int64_t number;
};

/// One parameter of an op. Parsing, printing, matching, shrinking and fuzzing work from these.
struct Field {
  std::string_view name;
  std::variant<Type*, int64_t*, std::span<int64_t>, bool*, float*, Precision*> value;
  Shown shown = Shown::in_peer_text;
  /// A count of tokens, on which backends hand over from one kernel to another.
  bool picks_kernel = false;
  std::span<const Choice> choices{};
  /// For the enumerations that test-backend-ops prints by name.
  bool printed_by_name = false;
  /// A plugin gets it only if it asks for it by name, since older ones do not know it.
  bool on_request = false;
  /// Kernels are compiled for a few values of it, as of a head's size, so no general rule moves it.
  bool compiled_in = false;

  /// As test-backend-ops prints it.
  std::string text() const;
  /// Throws std::invalid_argument.
  void assign(std::string_view text, const Types& types) const;
  /// The name of an enumeration's value; otherwise empty.
  std::string_view choice_name() const;
  /// Of a single number or flag; otherwise 0.
  double number() const;
  /// The integers in it, if any.
  std::span<int64_t> integers() const;
  /// Whether they are a permutation of the axes.
  bool is_order() const { return name.starts_with("per") && integers().size() == 4; }
};

/// The field of an enumeration.
inline Field choice_field(std::string_view name, int64_t& value, std::span<const Choice> choices) {
  return {name, &value, Shown::in_peer_text, false, choices};
}

/// The same for one that is printed by its name.
inline Field named_field(std::string_view name, int64_t& value, std::span<const Choice> choices) {
  return {name, &value, Shown::in_peer_text, false, choices, true};
}

/// A key that came after the first release of its op. It is printed only once it is set.
inline Field later_key(std::string_view name, decltype(Field::value) value) {
  return {.name = name, .value = value, .shown = Shown::never, .on_request = true};
}

inline Field head_size_field(std::string_view name, int64_t& value) {
  return {.name = name, .value = &value, .shown = Shown::always, .compiled_in = true};
}

/// For an old key, some of whose values came later.
inline Field on_request_if(bool has_later_value, Field field) {
  field.on_request = has_later_value;
  return field;
}

/// Throws std::invalid_argument unless the value is one of the choices.
void require_choice(std::string_view name, int64_t value, std::span<const Choice> choices);

using Fields = std::vector<Field>;

/// Splits at the commas outside brackets, and trims the parts.
std::vector<std::string_view> split_list(std::string_view text);

std::string_view trimmed(std::string_view text);
std::string uppercase(std::string_view text);
bool equal_ignoring_case(std::string_view one, std::string_view other);
std::string lowercase(std::string_view text);

/// All of `text` as a number. Throws std::invalid_argument.
int64_t parse_integer(std::string_view text);
double parse_real(std::string_view text);

}  // namespace test_ops
