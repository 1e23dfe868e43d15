#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace test_ops {

struct LoggedCase {
  size_t line = 0;
  std::string op;
  /// As it stood, which may be malformed or cut off.
  std::string text;
};

/// Finds the case strings in any text: a CI log, the peer's CSV or SQL, records, or a plain list.
std::vector<LoggedCase> find_cases(std::string_view text);

}  // namespace test_ops
