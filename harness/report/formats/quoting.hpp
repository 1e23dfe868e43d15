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

/// A spreadsheet would run some text as a formula, unless it starts with an apostrophe.
inline std::string csv_text(std::string_view text) {
  const bool formula = text.find_first_of("=+-@\t\n") == 0;
  return enclosed((formula ? "'" : "") + std::string(text), '"');
}

}  // namespace test_ops
