#include "tolerances/rules/fitting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tolerances/rules/conditions.hpp"

namespace test_ops {
namespace {

/// The mean over the cases of the loosest contract that each kept; infinite if one kept none.
double cover_cost(const std::vector<KeptContracts>& cases, const std::vector<std::string>& names) {
  double cost = 0;
  for (const KeptContracts& kept : cases) {
    double loosest = -INFINITY;
    for (const std::string& name : names) {
      if (const auto found = kept.find(name); found != kept.end())
        loosest = std::max(loosest, found->second);
    }
    if (std::isinf(loosest)) return INFINITY;
    cost += loosest;
  }
  return cost;
}

}  // namespace

bool is_plausible(const Contract& contract, const Case& subject) {
  // Its nodes round in different ways.
  if (subject.op().family == Family::graph) return false;
  const Graph graph = graph_of(subject);
  const auto has_type = [&](const std::vector<std::string>& patterns) {
    return std::ranges::any_of(graph.storages, [&](const Storage& one) {
      return matches_any(patterns, one.layout.type.name);
    });
  };
  const bool quantized = std::ranges::any_of(
      graph.storages, [](const Storage& one) { return one.layout.type.quantized(); });
  if (contract.has_4_bit_activations()) return has_type({"*fp4"});
  if (contract.activations == scaled_e4m3_format) return has_type({"f*8_e*"});
  // Only the rules of particular backends give these, and they would explain too much.
  if (contract.requantized_rows || contract.exp_floor > -INFINITY || contract.exp_ulps > 1000)
    return false;
  // Only activation functions are looked up in a table.
  if (contract.approximations.f16_table && graph.sole_node() != nullptr &&
      graph.sole_node()->op->family != Family::elementwise)
    return false;
  if (contract.truncated_dots) return has_type({"iq2*", "iq3*"});
  // Attention does both at once. In a product, allowing both would explain a wrong weight.
  if (contract.activation_levels > 0 &&
      (contract.accumulator == f16_format || contract.weights == bf16_format) &&
      subject.op().family == Family::product)
    return has_type({"iq1_m"});
  if (contract.activation_levels > 0) return quantized;
  return contract.activations != bf16_format || has_type({"bf16"});
}

std::string kernel_class(const Case& subject) {
  Case copy = subject;
  std::vector<std::string> conditions;
  for (const Field& field : fields_of(copy)) {
    if (std::holds_alternative<Type*>(field.value) ||
        std::holds_alternative<Precision*>(field.value)) {
      conditions.push_back(fmt::format("{} = \"{}\"", field.name, field.text()));
    } else if (field.picks_kernel) {
      conditions.push_back(std::string(field.name) + (field.number() == 1 ? " = 1"
                                                      : field.number() <= 8
                                                          ? " = { min = 2, max = 8 }"
                                                          : " = { min = 9 }"));
    }
  }
  return fmt::format("{{ {} }}", fmt::join(conditions, ", "));
}

std::vector<std::string> tightest_cover(const std::vector<KeptContracts>& cases) {
  std::set<std::string> names;
  for (const KeptContracts& kept : cases) {
    for (const auto& [name, cost] : kept) names.insert(name);
  }
  std::vector<std::string> best;
  double lowest = INFINITY;
  const auto offer = [&](const std::vector<std::string>& cover) {
    if (const double cost = cover_cost(cases, cover); cost < lowest) {
      lowest = cost;
      best = cover;
    }
  };
  // Among equals, the contract that allows nothing wins.
  offer({"f32"});
  for (const std::string& name : names) offer({name});
  if (!best.empty()) return best;
  for (auto first = names.begin(); first != names.end(); ++first) {
    for (auto second = std::next(first); second != names.end(); ++second) offer({*first, *second});
  }
  return best;
}

}  // namespace test_ops
