#include "ops/graph/attribute.hpp"

#include <algorithm>

namespace test_ops {

Field field_of(const Attribute& attribute, AttributeValue& value) {
  Field field{attribute.name, {}, Shown::never, false, attribute.choices};
  std::visit(
      [&]<typename Value>(Value& own) {
        if constexpr (std::is_same_v<Value, Shape>) {
          field.value = std::span<int64_t>(own);
        } else {
          field.value = &own;
        }
      },
      value);
  return field;
}

AttributeValue value_of(const Field& field) {
  return std::visit(
      []<typename Pointer>(Pointer own) -> AttributeValue {
        if constexpr (std::is_pointer_v<Pointer>) {
          return *own;
        } else {
          Shape list{};
          std::ranges::copy(own, list.begin());
          return list;
        }
      },
      field.value);
}

void set_field(const Field& field, const AttributeValue& value) {
  std::visit(
      [&]<typename Pointer>(Pointer own) {
        if constexpr (std::is_pointer_v<Pointer>) {
          *own = std::get<std::remove_pointer_t<Pointer>>(value);
        } else {
          std::copy_n(std::get<Shape>(value).begin(), own.size(), own.begin());
        }
      },
      field.value);
}

}  // namespace test_ops
