#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace test_ops {

/// The regex of -p. No pattern can hang it. Complaints are std::invalid_argument.
class CaseFilter {
 public:
  explicit CaseFilter(const std::string& pattern);

  /// Whether any part of `parameters` matches.
  bool matches(std::string_view parameters) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace test_ops
