#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace test_ops {

/// The regex of -p or --kernel. No pattern can hang it. Complaints are std::invalid_argument.
class CaseFilter {
 public:
  CaseFilter(std::string_view option, const std::string& pattern);

  /// Whether any part of `text` matches.
  bool matches(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace test_ops
