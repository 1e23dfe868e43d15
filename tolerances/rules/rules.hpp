#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/cases/case.hpp"
#include "tolerances/contract.hpp"

namespace test_ops {

/// What rules can ask of a backend.
struct BackendTraits {
  /// As given to -b, without options: "ggml:CUDA0".
  std::string name;
  /// The same for all its devices: "ggml:CUDA".
  std::string family;
  std::vector<std::string> features;
};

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

/// A condition on one parameter of a case.
struct Condition {
  std::string key;
  /// Shell-style patterns for its text; empty if a range is given instead.
  std::vector<std::string> patterns;
  int64_t min = INT64_MIN;
  int64_t max = INT64_MAX;
  /// Of the one number of a list that it is about, if the key was written "ne[2]".
  std::optional<size_t> index{};
};

/// Empty lists match everything, but a rule that names no op and no family reaches only the ops
/// that there were before rules could name a family.
struct Rule {
  std::vector<std::string> backends;
  std::vector<std::string> features;
  std::vector<std::string> ops;
  std::vector<Family> families;
  std::vector<Condition> conditions;
  Tolerance tolerance;
};

struct Rules {
  std::vector<Contract> contracts;
  /// The first that matches decides.
  std::vector<Rule> rules;

  /// Throws std::invalid_argument, with the near miss.
  const Contract& contract(const std::string& name) const;
  Tolerance find(const BackendTraits& backend, const Case& subject) const;
};

/// Whether the rule is about this op at all.
bool reaches(const Rule& rule, const Op& op);

bool satisfies(const Case& subject, const std::vector<Condition>& conditions);

/// Shell-style `*` and `?`. Brackets stand for themselves, since case strings are full of them.
bool matches_pattern(std::string_view pattern, const std::string& text);
/// A pattern that begins with `!` rules out what it matches; with only such, all else matches.
bool matches_any(const std::vector<std::string>& patterns, const std::string& text);
/// For one thing that has several names: ruling out any of them rules it out.
bool matches_any_name(const std::vector<std::string>& patterns,
                      const std::vector<std::string>& names);

}  // namespace test_ops
