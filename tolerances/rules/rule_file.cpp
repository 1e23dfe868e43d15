#include "tolerances/rules/rule_file.hpp"

#include <algorithm>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "tolerances/classic.toml.hpp"
#include "tolerances/contracts.toml.hpp"
#include "tolerances/default.toml.hpp"
#include "tolerances/lenient.toml.hpp"
#include "tolerances/rules/toml_table.hpp"
#include "tolerances/unmeasured.toml.hpp"

namespace test_ops {
namespace {

/// The position of the key's value among `choices`, if it is there.
std::optional<size_t> choice(const TomlTable& table, std::string_view key,
                             const std::vector<std::string>& choices) {
  const auto text = table.text(key);
  if (!text) return std::nullopt;
  return at_place(table.place(key), [&] { return index_of_name(key, *text, choices); });
}

Approximations read_approximations(const TomlTable& table) {
  using A = Approximations;
  constexpr std::array flags = {&A::f16_table, &A::fast_tanh,         &A::fast_log, &A::fast_sine,
                                &A::from_exp,  &A::one_pass_variance, &A::fast_erf};
  const std::vector<std::string> names = {"f16-table", "fast-tanh",         "fast-log", "fast-sine",
                                          "from-exp",  "one-pass-variance", "fast-erf"};
  Approximations allowed;
  for (const std::string& name : table.texts("approximations"))
    allowed.*flags[at_place(table.place("approximations"),
                            [&] { return index_of_name("approximation", name, names); })] = true;
  return allowed;
}

Contract read_contract(const TomlTable& table, const std::string& name) {
  table.allow_keys({"activations", "block", "block_scales", "unrounded_sums", "weights",
                    "weight_scales", "scale_products", "truncated_dots", "accumulator",
                    "terms_per_rounding", "output", "exp_argument", "exp_ulps",
                    "flushes_subnormals", "asymmetric", "requantized_rows", "exp_floor",
                    "approximations"});
  constexpr std::array formats = {f32_format, f16_format, bf16_format, tf32_format};
  const auto format = [&](std::string_view key, const std::vector<std::string>& names) {
    return formats[choice(table, key, names).value_or(0)];
  };
  Contract contract;
  contract.name = name;
  const size_t activations =
      choice(table, "activations", {"f32", "f16", "bf16", "tf32", "q8", "q4"}).value_or(0);
  if (activations < formats.size()) {
    contract.activations = formats[activations];
  } else {
    // The widest gap of a 4-bit float is a third of its largest value.
    contract.activation_levels = activations == formats.size() ? 127 : 3;
  }
  contract.block = table.integer("block", group_size, 1 << 20).value_or(contract.block);
  require(contract.block % group_size == 0, "{}: block must be a multiple of {}",
          table.place("block"), group_size);
  contract.asymmetric = table.flag("asymmetric").value_or(false);
  contract.block_scales = format("block_scales", {"f32", "f16"});
  contract.unrounded_sums = table.flag("unrounded_sums").value_or(false);
  contract.weights = format("weights", {"f32", "f16", "bf16", "tf32"});
  contract.requantized_rows = table.flag("requantized_rows").value_or(false);
  contract.weight_scales = format("weight_scales", {"f32", "f16", "bf16"});
  contract.scale_products = table.flag("scale_products").value_or(false);
  contract.truncated_dots = table.flag("truncated_dots").value_or(false);
  const size_t accumulator =
      choice(table, "accumulator", {"f32", "f16", "bf16", "truncating-f32"}).value_or(0);
  contract.accumulator = accumulator == 3 ? FloatFormat{.truncates = true} : formats[accumulator];
  contract.terms_per_rounding = table.integer("terms_per_rounding", 1, 1 << 20).value_or(1);
  contract.output = format("output", {"f32", "f16", "bf16"});
  contract.exp_argument = format("exp_argument", {"f32", "f16", "bf16"});
  contract.exp_ulps = table.number("exp_ulps", 0, 1e6).value_or(contract.exp_ulps);
  contract.exp_floor = table.number("exp_floor", -700, -10).value_or(contract.exp_floor);
  contract.approximations = read_approximations(table);
  contract.flushes_subnormals = table.flag("flushes_subnormals").value_or(false);
  return contract;
}

std::vector<std::string> parameter_names(std::vector<Case> subjects) {
  std::vector<std::string> names;
  for (Case& subject : subjects) {
    for (const Field& field : fields_of(subject)) {
      names.emplace_back(field.name);
      for (size_t i = 0, count = field.integers().size(); count > 1 && i < count; ++i)
        names.push_back(fmt::format("{}[{}]", field.name, i));
    }
  }
  return names;
}

Condition read_condition(const TomlTable& where, const std::string& key) {
  if (!where.is_table(key)) return {key, where.texts(key)};
  const TomlTable range = where.table(key);
  range.allow_keys({"min", "max"});
  const int64_t min = range.integer("min", 0, INT64_MAX).value_or(0);
  return {key, {}, min, range.integer("max", min, INT64_MAX).value_or(INT64_MAX)};
}

Rule read_rule(const TomlTable& table, const Rules& rules) {
  table.allow_keys(
      {"backend", "feature", "op", "family", "where", "contract", "threshold", "lenient"});
  Rule rule{table.texts("backend"), table.texts("feature"), table.texts("op"), {}, {}, {}};
  for (const std::string& op : rule.ops) at_place(table.place("op"), [&] { default_case(op); });
  for (const std::string& name : table.texts("family")) {
    rule.families.push_back(static_cast<Family>(at_place(
        table.place("family"), [&] { return index_of_name("family", name, family_names()); })));
  }
  std::vector<Case> subjects;
  for (const Case& subject : default_cases()) {
    if (reaches(rule, subject.op()))
      subjects.push_back(rule.ops.empty() ? inner_product_of(subject) : subject);
  }
  rule.conditions = read_conditions(table.table("where"), subjects);
  rule.tolerance.threshold = table.number("threshold", 0, 1);
  rule.tolerance.lenient = table.flag("lenient").value_or(false);
  for (const std::string& name : table.texts("contract")) {
    rule.tolerance.contracts.push_back(
        at_place(table.place("contract"), [&] { return rules.contract(name); }));
  }
  require(rule.tolerance.threshold.has_value() == rule.tolerance.contracts.empty(),
          "{}: a rule needs either a contract or a threshold", table.place());
  return rule;
}

/// The file's contracts and rules come before the ones already there.
void prepend_file(Rules& rules, std::string_view text, const std::string& file_name) {
  const TomlTable file = TomlTable::parse(text, file_name);
  file.allow_keys({"version", "contracts", "rules"});
  const TomlTable contracts = file.table("contracts");
  for (const std::string& name : contracts.keys()) {
    rules.contracts.insert(rules.contracts.begin(), read_contract(contracts.table(name), name));
  }
  std::vector<Rule> added;
  for (const TomlTable& table : file.tables("rules")) added.push_back(read_rule(table, rules));
  rules.rules.insert(rules.rules.begin(), added.begin(), added.end());
}

}  // namespace

std::vector<Condition> read_conditions(const TomlTable& where, const std::vector<Case>& subjects) {
  where.allow_keys(parameter_names(subjects));
  std::vector<Condition> conditions;
  for (const std::string& key : where.keys()) {
    Condition& condition = conditions.emplace_back(read_condition(where, key));
    if (!key.ends_with(']')) continue;
    condition.index = key[key.size() - 2] - '0';
    condition.key.resize(key.find('['));
  }
  return conditions;
}

Rules load_rules(std::string_view text, const std::string& file_name) {
  Rules rules;
  prepend_file(rules, embedded::contracts_toml, "contracts.toml");
  prepend_file(rules, embedded::lenient_toml, "lenient.toml");
  prepend_file(rules, embedded::default_toml, "default.toml");
  prepend_file(rules, embedded::unmeasured_toml, "unmeasured.toml");
  prepend_file(rules, text, file_name);
  return rules;
}

std::string_view classic_rules_text() {
  return embedded::classic_toml;
}

}  // namespace test_ops
