#pragma once

#include "ops/cases/field.hpp"
#include "ops/tensor/layout.hpp"

namespace test_ops {

using AttributeValue = std::variant<int64_t, float, bool, Shape, Type, Precision>;

/// A named constant of an operator.
struct Attribute {
  std::string_view name;
  /// The default, which also gives the type.
  AttributeValue value;
  std::span<const Choice> choices{};
  /// It has no default.
  bool required = false;
};

inline Attribute required(std::string_view name, AttributeValue of_its_type = 0) {
  return {name, std::move(of_its_type), {}, true};
}

struct Setting {
  std::string_view name;
  AttributeValue value;
};

using Settings = std::vector<Setting>;

/// For parsing and printing a value of the attribute.
Field field_of(const Attribute& attribute, AttributeValue& value);
AttributeValue value_of(const Field& field);
/// A list takes as many numbers of a shape as it has room for.
void set_field(const Field& field, const AttributeValue& value);

}  // namespace test_ops
