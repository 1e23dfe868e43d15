#pragma once

#include <string>
#include <string_view>

namespace test_ops {

/// Between two `quote`s, with each one inside doubled, as in CSV and SQL.
inline std::string enclosed(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char letter : text) result.append(letter == quote ? 2 : 1, letter);
  return result + quote;
}

}  // namespace test_ops
