#include "tolerances/rules/conditions.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "tolerances/rules/layout_facts.hpp"

namespace test_ops {
namespace {

std::vector<std::string> parameter_names(std::vector<Case>& subjects, bool only_numbers) {
  std::vector<std::string> names;
  for (Case& subject : subjects) {
    for (const Field& field : fields_of(subject)) {
      if (only_numbers && (std::holds_alternative<Type*>(field.value) ||
                           std::holds_alternative<Precision*>(field.value)))
        continue;
      names.emplace_back(field.name);
      for (size_t i = 0, count = field.integers().size(); count > 1 && i < count; ++i)
        names.push_back(fmt::format("{}[{}]", field.name, i));
    }
  }
  return names;
}

std::optional<Field> field_named(const Fields& fields, std::string_view key) {
  const size_t bracket = key.find('[');
  const auto field = std::ranges::find(fields, key.substr(0, bracket), &Field::name);
  if (field == fields.end()) return std::nullopt;
  if (bracket == std::string_view::npos) return *field;
  const size_t index = key[bracket + 1] - '0';
  if (index >= field->integers().size()) return std::nullopt;
  return Field{field->name, &field->integers()[index]};
}

/// A list stands for its product.
double size_of(const Field& field) {
  const auto list = field.integers();
  if (list.empty()) return field.number();
  return std::accumulate(list.begin(), list.end(), 1.0, std::multiplies<double>());
}

std::optional<double> fact_of(std::string_view name, const Case& subject,
                              const NodeOfGraph& in_graph) {
  if (in_graph.graph != nullptr)
    return layout_fact(name, *in_graph.graph, in_graph.graph->nodes[in_graph.index]);
  const Graph own = graph_of(subject);
  if (own.nodes.empty()) return std::nullopt;
  // Writers come before the op's own nodes.
  const Graph& device = own.on_device();
  return layout_fact(name, device, device.nodes[device.nodes.size() - own.nodes.size()]);
}

}  // namespace

std::optional<Version> BackendTraits::ggml_version() const {
  constexpr std::string_view label = "ggml=";
  for (const std::string_view feature : features) {
    if (feature.starts_with(label)) return parse_version(feature.substr(label.size()));
  }
  return std::nullopt;
}

bool BackendTraits::is_newer_than_rules() const {
  return !VersionRange({}, newest_ruled_ggml).contains(ggml_version().value_or(Version{}));
}

BuildConditions::BuildConditions(const TomlTable& entry) : features_(entry.texts("feature")) {
  const TomlTable range = entry.table("versions");
  range.allow_keys({"min", "max"});
  if (range.keys().empty()) return;
  const std::string min = range.text("min").value_or("");
  const std::string max = range.text("max").value_or("");
  versions_ = with_context(entry.location("versions"), [&] { return VersionRange(min, max); });
}

bool BuildConditions::hold(const BackendTraits& backend) const {
  const auto is_named = [&](const std::string& one) { return matches_any(features_, one); };
  if (!features_.empty() && std::ranges::none_of(backend.features, is_named)) return false;
  if (!versions_) return true;
  const std::optional<Version> version = backend.ggml_version();
  return version && versions_->contains(*version);
}

CaseConditions::CaseConditions(const TomlTable& entry, std::vector<Case> subjects) {
  const TomlTable where = entry.table("where");
  if (!where.keys().empty()) where.allow_keys(parameter_names(subjects, false));
  for (const std::string& key : where.keys()) {
    if (!where.is_table(key)) {
      where_.push_back({key, where.texts(key)});
      continue;
    }
    const TomlTable range = where.table(key);
    range.allow_keys({"min", "max"});
    const int64_t min = range.integer("min", 0, INT64_MAX).value_or(0);
    where_.push_back({key, {}, min, range.integer("max", min, INT64_MAX).value_or(INT64_MAX)});
  }
  const std::optional<std::string> when = entry.text("when");
  if (!when) return;
  with_context(entry.location("when"), [&] {
    std::vector<std::string> numbers = parameter_names(subjects, true);
    numbers.insert(numbers.end(), layout_fact_names().begin(), layout_fact_names().end());
    for (const std::string& name : when_.emplace(*when).names())
      index_of_name("numeric key", name, numbers);
  });
}

bool CaseConditions::OnOneKey::holds(const Field& field) const {
  if (patterns.empty()) {
    const bool is_number = std::holds_alternative<float*>(field.value) || !field.integers().empty();
    return is_number && size_of(field) >= static_cast<double>(min) &&
           size_of(field) <= static_cast<double>(max);
  }
  std::vector<std::string> names = {field.text()};
  if (Type* const* type = std::get_if<Type*>(&field.value); type != nullptr && (*type)->quantized())
    names.emplace_back("quantized");
  if (!field.choice_name().empty()) names.emplace_back(field.choice_name());
  if (names[0] == "def") names.emplace_back("default");
  return matches_any_name(patterns, names);
}

bool CaseConditions::hold(const Case& subject, const NodeOfGraph& in_graph) const {
  if (where_.empty() && !when_) return true;
  Case copy = subject;
  const Fields fields = fields_of(copy);
  for (const OnOneKey& condition : where_) {
    const std::optional<Field> field = field_named(fields, condition.key);
    if (!field || !condition.holds(*field)) return false;
  }
  if (!when_) return true;
  std::vector<double> values;
  for (const std::string& name : when_->names()) {
    std::optional<double> value;
    if (const std::optional<Field> field = field_named(fields, name)) {
      value = size_of(*field);
    } else if (std::ranges::count(layout_fact_names(), name) > 0) {
      value = fact_of(name, subject, in_graph);
    }
    if (!value) return false;
    values.push_back(*value);
  }
  return when_->holds(values);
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

}  // namespace test_ops
