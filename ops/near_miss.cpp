#include "ops/near_miss.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace test_ops {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(to[j - 1]));
      const size_t replace = diagonal + (same ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::invalid_argument unknown_name(std::string_view what, std::string_view name,
                                   const std::vector<std::string>& known) {
  const auto distance = [&](const std::string& other) { return edit_distance(name, other); };
  const auto closest = std::ranges::min_element(known, {}, distance);
  std::string hint = "there are none here";
  if (closest != known.end()) {
    hint = distance(*closest) <= (name.size() + 2) / 3
               ? fmt::format("did you mean '{}'?", *closest)
               : fmt::format("known: {}", fmt::join(known, ", "));
  }
  return std::invalid_argument(fmt::format("unknown {} '{}'; {}", what, name, hint));
}

size_t index_of_name(std::string_view what, std::string_view name,
                     const std::vector<std::string>& known) {
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) throw unknown_name(what, name, known);
  return found - known.begin();
}

}  // namespace test_ops
