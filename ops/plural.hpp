#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace test_ops {

/// Of a regular English noun, or of a phrase that ends in one.
inline std::string plural(std::string_view noun) {
  if (noun.size() > 1 && noun.ends_with('y') &&
      std::string_view("aeiou").find(noun[noun.size() - 2]) == std::string_view::npos)
    return fmt::format("{}ies", noun.substr(0, noun.size() - 1));
  const bool hisses =
      noun.ends_with('s') || noun.ends_with('x') || noun.ends_with("ch") || noun.ends_with("sh");
  return fmt::format("{}{}", noun, hisses ? "es" : "s");
}

/// "1 query", "2 queries".
inline std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}", count, count == 1 ? std::string(noun) : plural(noun));
}

}  // namespace test_ops
