#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/cases/case.hpp"
#include "tolerances/rules/expression.hpp"
#include "tolerances/rules/toml_table.hpp"
#include "tolerances/rules/version.hpp"

namespace test_ops {

/// What rules and known entries can ask of a backend.
struct BackendTraits {
  /// As given to -b, without options: "ggml:CUDA0".
  std::string name;
  /// The same for all its devices: "ggml:CUDA".
  std::string family;
  std::vector<std::string> features;
  /// The other devices that a scheduler may give a node to.
  std::vector<BackendTraits> partners{};

  /// None for a backend that is not ggml's.
  std::optional<Version> ggml_version() const;
  bool is_newer_than_rules() const;
};

/// The keys `feature` and `versions` of a rule or a known entry.
class BuildConditions {
 public:
  /// Throws std::invalid_argument.
  explicit BuildConditions(const TomlTable& entry);
  bool hold(const BackendTraits& backend) const;

 private:
  std::vector<std::string> features_;
  std::optional<VersionRange> versions_;
};

/// Where a case stands in a GRAPH; no graph for one that is run by itself.
struct NodeOfGraph {
  const Graph* graph = nullptr;
  size_t index = 0;
};

/// An entry's keys `where` and `when`.
class CaseConditions {
 public:
  /// They may name the parameters that any of `subjects` has. Throws std::invalid_argument.
  CaseConditions(const TomlTable& entry, std::vector<Case> subjects);
  /// False if the case lacks a parameter that they name.
  bool hold(const Case& subject, const NodeOfGraph& in_graph = {}) const;

 private:
  struct OnOneKey {
    /// "ne[2]" stands for one number of a list.
    std::string key;
    /// Shell-style patterns for its text; empty if a range is given instead.
    std::vector<std::string> patterns;
    int64_t min = 0;
    int64_t max = INT64_MAX;

    bool holds(const Field& field) const;
  };

  std::vector<OnOneKey> where_;
  std::optional<Expression> when_;
};

/// Shell-style `*` and `?`. Brackets stand for themselves, since case strings are full of them.
bool matches_pattern(std::string_view pattern, const std::string& text);
/// A pattern that begins with `!` rules out what it matches; with only such, all else matches.
bool matches_any(const std::vector<std::string>& patterns, const std::string& text);
/// For one thing that has several names: ruling out any of them rules it out.
bool matches_any_name(const std::vector<std::string>& patterns,
                      const std::vector<std::string>& names);

}  // namespace test_ops
