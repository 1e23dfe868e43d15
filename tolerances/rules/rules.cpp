#include "tolerances/rules/rules.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "ops/composite/graph_case.hpp"
#include "ops/near_miss.hpp"

namespace test_ops {
namespace {

bool field_satisfies(const Field& field, const Condition& condition) {
  if (condition.patterns.empty()) {
    if (const auto* const* real = std::get_if<float*>(&field.value))
      return **real >= static_cast<float>(condition.min) &&
             **real <= static_cast<float>(condition.max);
    const auto integers = field.integers();
    const int64_t size =
        std::accumulate(integers.begin(), integers.end(), int64_t{1}, std::multiplies());
    return !integers.empty() && size >= condition.min && size <= condition.max;
  }
  std::vector<std::string> names = {field.text()};
  if (Type* const* type = std::get_if<Type*>(&field.value); type != nullptr && (*type)->quantized())
    names.emplace_back("quantized");
  if (!field.choice_name().empty()) names.emplace_back(field.choice_name());
  if (names[0] == "def") names.emplace_back("default");
  return matches_any_name(condition.patterns, names);
}

bool applies(const Rule& rule, const BackendTraits& backend, const Case& subject) {
  const auto has_feature = [&](const std::string& feature) {
    return matches_any(rule.features, feature);
  };
  return reaches(rule, subject.op()) &&
         (rule.backends.empty() ||
          matches_any_name(rule.backends, {backend.name, backend.family})) &&
         (rule.features.empty() || std::ranges::any_of(backend.features, has_feature)) &&
         satisfies(rule.ops.empty() ? inner_product_of(subject) : subject, rule.conditions);
}

Tolerance first_tolerance(const std::vector<Rule>& rules, const BackendTraits& backend,
                          const Case& subject, bool takes_thresholds) {
  for (const Rule& rule : rules) {
    if ((takes_thresholds || !rule.tolerance.threshold) && applies(rule, backend, subject))
      return rule.tolerance;
  }
  // The built-in one, whatever a user's file calls by that name.
  return {.threshold = std::nullopt, .contracts = {Contract{.name = "f32"}}, .unruled = true};
}

}  // namespace

bool reaches(const Rule& rule, const Op& op) {
  if (rule.ops.empty() && rule.families.empty()) return is_of_first_release(op);
  return (rule.ops.empty() || std::ranges::count(rule.ops, op.name) > 0) &&
         (rule.families.empty() || std::ranges::count(rule.families, op.family) > 0);
}

bool satisfies(const Case& subject, const std::vector<Condition>& conditions) {
  Case copy = subject;
  const Fields fields = fields_of(copy);
  return std::ranges::all_of(conditions, [&](const Condition& condition) {
    const auto field = std::ranges::find(fields, condition.key, &Field::name);
    if (field == fields.end()) return false;
    if (!condition.index) return field_satisfies(*field, condition);
    const auto list = field->integers();
    return *condition.index < list.size() &&
           field_satisfies({field->name, &list[*condition.index]}, condition);
  });
}

bool matches_pattern(std::string_view pattern, const std::string& text) {
  std::string escaped;
  for (const char letter : pattern) {
    if (letter == '[' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return fnmatch(escaped.c_str(), text.c_str(), 0) == 0;
}

bool matches_any(const std::vector<std::string>& patterns, const std::string& text) {
  return matches_any_name(patterns, {text});
}

bool matches_any_name(const std::vector<std::string>& patterns,
                      const std::vector<std::string>& names) {
  const auto rules_out = [](const std::string& pattern) { return pattern.starts_with('!'); };
  bool matched = !patterns.empty() && std::ranges::all_of(patterns, rules_out);
  for (const std::string_view pattern : patterns) {
    for (const std::string& name : names) {
      if (pattern.starts_with('!') && matches_pattern(pattern.substr(1), name)) return false;
      matched = matched || matches_pattern(pattern, name);
    }
  }
  return matched;
}

const Contract& Rules::contract(const std::string& name) const {
  std::vector<std::string> names;
  for (const Contract& one : contracts) names.push_back(one.name);
  return contracts[index_of_name("contract", name, names)];
}

Tolerance Rules::find(const BackendTraits& backend, const Case& subject) const {
  Tolerance tolerance = first_tolerance(rules, backend, subject, true);
  const auto* graph = subject.get<GraphCase>();
  if (graph == nullptr || !tolerance.unruled) return tolerance;
  tolerance.unruled = false;
  for (const std::optional<Case>& node : graph->lowered().node_cases) {
    // A threshold says nothing of the error that one node hands to the next.
    const Tolerance own = node ? first_tolerance(rules, backend, *node, false) : Tolerance{};
    tolerance.of_nodes.push_back(own.contracts);
    tolerance.lenient = tolerance.lenient || own.lenient;
  }
  return tolerance;
}

}  // namespace test_ops
