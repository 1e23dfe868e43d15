#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backends/ggml/peer/import_test.hpp"
#include "harness/workers/task.hpp"

namespace test_ops {

/// The cases of the program that --tests-from names.
class PeerCases {
 public:
  /// Throws std::invalid_argument.
  explicit PeerCases(const RunSettings& settings);

  /// Call it for each backend that has started, before any case is asked for.
  void fit_to(const BackendProfile& backend);

  bool has_op(std::string_view op) const;
  /// The case with this text, and its variants; none if the program has no such case.
  std::vector<Case> named(const std::string& text) const;
  std::vector<Case> matching(const std::function<bool(const PeerName&)>& is_wanted) const;

  /// Whether one of its cases has an op or a type of this name, or it calls such a function.
  bool tests(const std::string& name) const { return tested_.contains(name); }

 private:
  const Case& imported(size_t index) const;

  ggml::peer::Listing listing_;
  ggml::peer::Abilities abilities_;
  std::map<std::string, size_t> by_text_;
  std::set<std::string, std::less<>> ops_;
  std::set<std::string, std::less<>> tested_;
  /// A replay needs only one of them.
  mutable std::vector<std::optional<Case>> imported_;
};

/// A line that says how many of these cases have a reference of ours, and why the others have none.
std::string references_note(const std::vector<Case>& cases);

}  // namespace test_ops
