#include "tolerances/rules/rules.hpp"

#include <algorithm>

#include "ops/composite/graph_case.hpp"
#include "ops/near_miss.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"

namespace test_ops {
namespace {

bool applies(const Rule& rule, const BackendTraits& backend, const Case& subject,
             const NodeOfGraph& in_graph) {
  return rule.scope.reaches(subject.op()) &&
         (rule.backends.empty() ||
          matches_any_name(rule.backends, {backend.name, backend.family})) &&
         rule.build.hold(backend) &&
         rule.cases.hold(rule.scope.ops.empty() ? inner_product_of(subject) : subject, in_graph);
}

Tolerance first_tolerance(const std::vector<Rule>& rules, const BackendTraits& backend,
                          const Case& subject, bool takes_thresholds,
                          const NodeOfGraph& in_graph = {}) {
  for (const Rule& rule : rules) {
    if ((takes_thresholds || !rule.tolerance.threshold) &&
        applies(rule, backend, subject, in_graph))
      return rule.tolerance;
  }
  // The built-in one, whatever a user's file calls by that name.
  return {.threshold = std::nullopt, .contracts = {Contract{.name = "f32"}}, .unruled = true};
}

/// A gate that is fused with a product may be as coarse as it is alone.
void allow_for_gate(const Tolerance& of_gate, Tolerance& tolerance) {
  for (Contract& contract : tolerance.contracts) {
    for (const Contract& alone : of_gate.contracts) {
      contract.exp_ulps = std::max(contract.exp_ulps, alone.exp_ulps);
      for (const auto& [name, flag] : approximation_flags)
        contract.approximations.*flag |= alone.approximations.*flag;
    }
  }
}

Tolerance tolerance_on(const std::vector<Rule>& rules, const BackendTraits& backend,
                       const Case& subject) {
  Tolerance tolerance = first_tolerance(rules, backend, subject, true);
  const auto* fusion = subject.get<MulMatVecFusion>();
  if (fusion != nullptr && fusion->with_gate && fusion->missing_variant().empty())
    allow_for_gate(first_tolerance(rules, backend, default_case(fusion->gate_op()), false),
                   tolerance);
  const auto* graph = subject.get<GraphCase>();
  if (graph == nullptr || !tolerance.unruled) return tolerance;
  tolerance.unruled = false;
  for (const std::optional<Case>& node : graph->lowered().node_cases) {
    const NodeOfGraph in_graph{&graph->lowered().graph, tolerance.of_nodes.size()};
    // A threshold says nothing of the error that one node hands to the next.
    const Tolerance own =
        node ? first_tolerance(rules, backend, *node, false, in_graph) : Tolerance{};
    tolerance.of_nodes.push_back(own.contracts);
    tolerance.lenient = tolerance.lenient || own.lenient;
  }
  return tolerance;
}

void add_missing(const std::vector<Contract>& more, std::vector<Contract>& contracts) {
  for (const Contract& contract : more) {
    if (std::ranges::count(contracts, contract.name, &Contract::name) == 0)
      contracts.push_back(contract);
  }
}

}  // namespace

bool RuleScope::reaches(const Recipe& op) const {
  if (ops.empty() && families.empty()) return is_of_first_release(op);
  return (ops.empty() || std::ranges::count(ops, op.name) > 0) &&
         (families.empty() || std::ranges::count(families, op.family) > 0);
}

const Contract& Rules::contract(const std::string& name) const {
  std::vector<std::string> names;
  for (const Contract& one : contracts) names.push_back(one.name);
  return contracts[index_of_name("contract", name, names)];
}

Tolerance Rules::find(const BackendTraits& backend, const Case& subject) const {
  Tolerance tolerance = tolerance_on(rules, backend, subject);
  for (const BackendTraits& partner : backend.partners) {
    const Tolerance other = tolerance_on(rules, partner, subject);
    tolerance.threshold = std::max(tolerance.threshold, other.threshold);
    tolerance.lenient = tolerance.lenient || other.lenient;
    add_missing(other.contracts, tolerance.contracts);
    for (size_t node = 0; node < std::min(tolerance.of_nodes.size(), other.of_nodes.size()); ++node)
      add_missing(other.of_nodes[node], tolerance.of_nodes[node]);
  }
  return tolerance;
}

}  // namespace test_ops
