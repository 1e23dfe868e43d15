#include "tolerances/rules/rule_file.hpp"

#include <algorithm>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "tolerances/backends/ggml-cann.toml.hpp"
#include "tolerances/backends/ggml-cpu.toml.hpp"
#include "tolerances/backends/ggml-cuda.toml.hpp"
#include "tolerances/backends/ggml-hexagon.toml.hpp"
#include "tolerances/backends/ggml-metal.toml.hpp"
#include "tolerances/backends/ggml-opencl.toml.hpp"
#include "tolerances/backends/ggml-sycl.toml.hpp"
#include "tolerances/backends/ggml-vulkan.toml.hpp"
#include "tolerances/backends/ggml-webgpu.toml.hpp"
#include "tolerances/backends/ggml.toml.hpp"
#include "tolerances/backends/own.toml.hpp"
#include "tolerances/classic.toml.hpp"
#include "tolerances/contracts.toml.hpp"
#include "tolerances/lenient.toml.hpp"
#include "tolerances/rules/toml_table.hpp"

namespace test_ops {
namespace {

/// The position of the key's value among `choices`, if it is there.
std::optional<size_t> choice(const TomlTable& table, std::string_view key,
                             const std::vector<std::string>& choices) {
  const auto text = table.text(key);
  if (!text) return std::nullopt;
  return with_context(table.location(key), [&] { return index_of_name(key, *text, choices); });
}

Approximations read_approximations(const TomlTable& table) {
  std::vector<std::string> names;
  for (const auto& [name, flag] : approximation_flags) names.emplace_back(name);
  Approximations allowed;
  for (const std::string& name : table.texts("approximations")) {
    const size_t index = with_context(table.location("approximations"),
                                      [&] { return index_of_name("approximation", name, names); });
    allowed.*approximation_flags[index].second = true;
  }
  return allowed;
}

void read_activations(const TomlTable& table, Contract& contract) {
  constexpr std::array floats = {f32_format,  f16_format,        bf16_format,
                                 tf32_format, split_bf16_format, scaled_e4m3_format};
  const size_t chosen =
      choice(table, "activations",
             {"f32", "f16", "bf16", "tf32", "split-bf16", "scaled-e4m3", "q8", "q4"})
          .value_or(0);
  if (chosen < floats.size()) {
    contract.activations = floats[chosen];
  } else {
    // The widest gap of a 4-bit float is a third of its largest value.
    contract.activation_levels = chosen == floats.size() ? 127 : 3;
  }
}

Contract read_contract(const TomlTable& table, const std::string& name) {
  table.allow_keys({"activations", "block", "block_scales", "unrounded_sums", "weights",
                    "weight_scales", "scale_products", "truncated_dots", "accumulator",
                    "terms_per_rounding", "output", "exp_argument", "exp_ulps",
                    "flushes_subnormals", "asymmetric", "requantized_rows", "exp_floor",
                    "approximations", "scan_chunk"});
  constexpr std::array formats = {f32_format, f16_format, bf16_format, tf32_format};
  const auto format = [&](std::string_view key, const std::vector<std::string>& names) {
    return formats[choice(table, key, names).value_or(0)];
  };
  Contract contract;
  contract.name = name;
  read_activations(table, contract);
  contract.block = table.integer("block", group_size, 1 << 20).value_or(contract.block);
  require(contract.block % group_size == 0, "{}: block must be a multiple of {}",
          table.location("block"), group_size);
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
  contract.scan_chunk = table.integer("scan_chunk", 1, 1 << 20).value_or(contract.scan_chunk);
  contract.flushes_subnormals = table.flag("flushes_subnormals").value_or(false);
  return contract;
}

RuleScope read_scope(const TomlTable& table) {
  RuleScope scope{table.texts("op"), {}};
  for (const std::string& op : scope.ops)
    with_context(table.location("op"), [&] { default_case(op); });
  for (const std::string& name : table.texts("family")) {
    scope.families.push_back(static_cast<Family>(with_context(
        table.location("family"), [&] { return index_of_name("family", name, family_names()); })));
  }
  return scope;
}

Rule read_rule(const TomlTable& table, const Rules& rules) {
  table.allow_keys({"backend", "feature", "versions", "op", "family", "where", "when", "contract",
                    "threshold", "lenient"});
  const RuleScope scope = read_scope(table);
  std::vector<Case> subjects;
  for (const Case& subject : default_cases()) {
    if (scope.reaches(subject.op()))
      subjects.push_back(scope.ops.empty() ? inner_product_of(subject) : subject);
  }
  Rule rule{table.texts("backend"), BuildConditions(table), scope,
            CaseConditions(table, std::move(subjects))};
  rule.tolerance.threshold = table.number("threshold", 0, 1);
  rule.tolerance.lenient = table.flag("lenient").value_or(false);
  for (const std::string& name : table.texts("contract")) {
    rule.tolerance.contracts.push_back(
        with_context(table.location("contract"), [&] { return rules.contract(name); }));
  }
  require(rule.tolerance.threshold.has_value() == rule.tolerance.contracts.empty(),
          "{}: a rule needs either a contract or a threshold", table.location());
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

Rules load_rules(std::string_view text, const std::string& file_name) {
  Rules rules;
  prepend_file(rules, embedded::contracts_toml, "contracts.toml");
  prepend_file(rules, embedded::lenient_toml, "lenient.toml");
  prepend_file(rules, embedded::own_toml, "own.toml");
  prepend_file(rules, embedded::ggml_cpu_toml, "ggml-cpu.toml");
  prepend_file(rules, embedded::ggml_cuda_toml, "ggml-cuda.toml");
  prepend_file(rules, embedded::ggml_vulkan_toml, "ggml-vulkan.toml");
  prepend_file(rules, embedded::ggml_sycl_toml, "ggml-sycl.toml");
  prepend_file(rules, embedded::ggml_opencl_toml, "ggml-opencl.toml");
  prepend_file(rules, embedded::ggml_hexagon_toml, "ggml-hexagon.toml");
  prepend_file(rules, embedded::ggml_metal_toml, "ggml-metal.toml");
  prepend_file(rules, embedded::ggml_webgpu_toml, "ggml-webgpu.toml");
  prepend_file(rules, embedded::ggml_cann_toml, "ggml-cann.toml");
  prepend_file(rules, embedded::ggml_toml, "ggml.toml");
  prepend_file(rules, text, file_name);
  return rules;
}

std::string_view classic_rules_text() {
  return embedded::classic_toml;
}

}  // namespace test_ops
