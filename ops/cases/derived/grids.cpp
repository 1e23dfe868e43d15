#include "ops/cases/derived/grids.hpp"

#include <boost/algorithm/string.hpp>

#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

using Words = std::vector<std::string>;

Words split_at(std::string_view text, const char* separator) {
  Words words;
  return boost::iter_split(words, text, boost::first_finder(separator));
}

Words choices_in(std::string_view braced, const Types& types) {
  Words choices;
  for (const std::string& item : split_at(braced, "|")) {
    if (const Words range = split_at(item, ".."); range.size() > 1) {
      const int64_t step = range.size() > 2 ? parse_integer(range[2]) : 1;
      for (int64_t value = parse_integer(range[0]); value <= parse_integer(range[1]); value += step)
        choices.push_back(std::to_string(value));
    } else if (item == "floats" || item == "quantized") {
      for (const Type& type : types) {
        if (!type.integer() && type.quantized() == (item == "quantized"))
          choices.push_back(type.name);
      }
    } else {
      choices.push_back(item);
    }
  }
  return choices;
}

void add_combinations(const std::string& line, const Types& types, Words& lines) {
  const size_t open = line.find('{');
  if (open == std::string::npos) return lines.push_back(line);
  const size_t close = line.find('}', open);
  for (const std::string& choice : choices_in(line.substr(open + 1, close - open - 1), types))
    add_combinations(line.substr(0, open) + choice + line.substr(close + 1), types, lines);
}

}  // namespace

std::vector<Case> grid_cases(std::string_view text, const Types& types,
                             const RecipeFilter& wanted) {
  Words lines;
  for (const std::string& line : split_at(text, "\n")) {
    if (!line.empty() && !line.starts_with('#')) add_combinations(line, types, lines);
  }
  Types readable = known_types();
  std::ranges::copy(types, std::back_inserter(readable));
  std::vector<Case> cases;
  for (const std::string& line : lines) {
    if (wanted(recipe_named(line.substr(0, line.find('(')))))
      cases.push_back(parse_case(line, readable));
  }
  return cases;
}

}  // namespace test_ops
