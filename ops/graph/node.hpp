#pragma once

#include "ops/graph/operator.hpp"

namespace test_ops {

/// An input that is absent keeps its index.
using Inputs = std::vector<std::optional<View>>;

/// An operator with its inputs and attributes.
struct Node {
  /// It has no output yet. Throws std::invalid_argument if an operand or an attribute is missing.
  Node(const Operator& own, Inputs operands, const Settings& settings = {});

  const Operator* op;
  Inputs inputs;
  /// In the operator's order.
  std::vector<AttributeValue> attributes;
  View output;
  /// What it writes, if that is not just its output: the parts of it, or inputs that it updates.
  std::vector<View> parts;

  bool is(const Operator& other) const { return op == &other; }
  bool has(size_t input) const { return input < inputs.size() && inputs[input].has_value(); }
  const Layout& layout(size_t input) const { return inputs[input].value().layout; }
  const Shape& shape(size_t input) const { return layout(input).shape; }
  const Type& type(size_t input) const { return layout(input).type; }

  const AttributeValue& attribute(std::string_view name) const;
  void set(std::string_view name, AttributeValue value);
  template <typename Value>
  const Value& get(std::string_view name) const {
    return std::get<Value>(attribute(name));
  }
  int64_t integer(std::string_view name) const { return get<int64_t>(name); }
  float real(std::string_view name) const { return get<float>(name); }
  bool flag(std::string_view name) const { return get<bool>(name); }

  /// Whether the operator has a flag of this name, and it is set.
  bool is_set(std::string_view name) const;
  /// What the integers of an operand stay below; 0 if nothing says.
  int64_t bound(size_t input) const;
  /// Whether a row number of -1 in this operand stands for no row.
  bool takes_negatives(size_t input) const;

  /// Completes the attributes, and gives the result's layout. Throws std::invalid_argument.
  Layout infer_result();
  /// The type of an operand for which the operator is not defined; empty if there is none.
  std::string undefined_type() const;
  /// Names a variant that we cannot judge; empty otherwise.
  std::string missing_variant() const;
  /// Names a type of an operand that inference kernels lack; empty otherwise.
  std::string uncommon_type() const;

  bool in_place() const { return !inputs.empty() && inputs[0] == output; }
  bool reads(size_t storage) const;
  bool writes(size_t storage) const;
  std::vector<View> written() const;
};

}  // namespace test_ops
