#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/cases/case.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/rules/conditions.hpp"

namespace test_ops {

/// How one case is judged: by a fixed NMSE threshold, or by any one of some contracts.
struct Tolerance {
  std::optional<double> threshold;
  std::vector<Contract> contracts;
  /// No rule knew the backend.
  bool lenient = false;
  /// No rule reached the op, so it gets the strict contract.
  bool unruled = false;
  /// For a GRAPH that no rule names: the contracts of each node, which take the place of the
  /// others.
  std::vector<std::vector<Contract>> of_nodes{};
};

/// The ops that a rule is about. One that names no op and no family reaches only the ops that there
/// were before rules could name a family.
struct RuleScope {
  std::vector<std::string> ops;
  std::vector<Family> families;

  bool reaches(const Recipe& op) const;
};

struct Rule {
  /// Empty for all.
  std::vector<std::string> backends;
  BuildConditions build;
  RuleScope scope;
  CaseConditions cases;
  Tolerance tolerance{};
};

struct Rules {
  std::vector<Contract> contracts;
  /// The first that matches decides.
  std::vector<Rule> rules;

  /// Throws std::invalid_argument, with the near miss.
  const Contract& contract(const std::string& name) const;
  Tolerance find(const BackendTraits& backend, const Case& subject) const;
};

}  // namespace test_ops
