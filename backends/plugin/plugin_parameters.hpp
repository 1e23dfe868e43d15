#pragma once

#include <map>

#include "ops/cases/case.hpp"

namespace test_ops {

/// A plugin's list of ops, such as "MUL_MAT,ROPE(truncate)".
class PluginOps {
 public:
  /// Throws std::invalid_argument.
  explicit PluginOps(std::string_view list);

  std::vector<std::string> names() const { return names_; }
  /// The parameters that the plugin is given.
  Fields fields(Case& subject) const;
  /// Why it is not offered this case; empty if it is.
  std::string refusal(Case subject) const;

 private:
  bool is_given(const Case& subject, const Field& field) const;

  std::vector<std::string> names_;
  /// For each op, the parameters that it asks for by name.
  std::map<std::string, std::vector<std::string>, std::less<>> requests_;
};

}  // namespace test_ops
