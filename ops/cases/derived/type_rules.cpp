#include <set>

#include "ops/cases/derived/derived.hpp"

namespace test_ops {
namespace {

/// Null if the case has no key for a type.
Type* first_type(Case& subject) {
  for (const Field& field : fields_of(subject)) {
    if (Type* const* type = std::get_if<Type*>(&field.value)) return *type;
  }
  return nullptr;
}

bool has_kernel(const Case& subject) {
  return is_valid(subject) && missing_variant(subject).empty() &&
         graph_of(subject).uncommon_type().empty();
}

}  // namespace

std::vector<Case> retyped_cases(std::vector<Case> cases) {
  std::set<std::string> present;
  for (Case& subject : cases) {
    if (const Type* type = first_type(subject)) present.insert(type->name);
  }
  const std::string_view nearest = present.contains("f16") ? "f16" : "f32";
  std::erase_if(cases, [&](Case& subject) {
    const Type* type = first_type(subject);
    return type == nullptr || type->name != nearest || work_of(subject) > small_case_work;
  });
  std::vector<Case> retyped;
  for (const char* name : {"f16", "bf16"}) {
    if (present.contains(name)) continue;
    for (Case& subject : cases) *first_type(subject) = type_named(name);
    std::ranges::copy_if(cases, std::back_inserter(retyped), has_kernel);
  }
  return retyped;
}

}  // namespace test_ops
