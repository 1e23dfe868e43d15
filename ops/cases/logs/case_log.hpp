#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace test_ops {

/// Longer text counts as cut off.
inline constexpr size_t longest_case_text = 4000;

struct LoggedCase {
  size_t line = 0;
  /// In capitals. Empty for parameters that have lost their op.
  std::string op;
  /// It may be malformed or cut off.
  std::string text;
};

/// Finds all that looks like a case in any text: a CI log, the peer's CSV or SQL, records, or a
/// plain list.
std::vector<LoggedCase> find_cases(std::string_view text);

/// Whether test-ops has this op, in capitals or not.
bool is_op(std::string_view name);

}  // namespace test_ops
