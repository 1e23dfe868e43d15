#include "ops/cases/recipe.hpp"

namespace test_ops {
namespace {

std::vector<Attribute> attributes_beyond(const Operator* op, const Fields& keys) {
  if (op == nullptr) return {};
  std::vector<Attribute> further = op->attributes;
  std::erase_if(further, [&](const Attribute& attribute) {
    return attribute.required || std::ranges::count(keys, attribute.name, &Field::name) > 0;
  });
  return further;
}

}  // namespace

Recipe::Recipe(std::string_view own_name, Family own_family, const Axes& own_axes,
               std::any own_defaults, const Fields& keys)
    : name(own_name),
      family(own_family),
      axes(own_axes),
      defaults(std::move(own_defaults)),
      own_operator(find_operator(own_name)),
      further_attributes(attributes_beyond(own_operator, keys)) {}

}  // namespace test_ops
