#include "ops/cases/field.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// In the order of Precision, and then another name of the first.
const std::vector<std::string>& precision_names() {
  static const std::vector<std::string> names = {"def", "f32", "bf16",   "f16",
                                                 "q8",  "q4",  "default"};
  return names;
}

struct FieldPrinter {
  std::string operator()(const Type* type) const { return type->name; }
  std::string operator()(const int64_t* number) const { return std::to_string(*number); }
  std::string operator()(const bool* flag) const { return *flag ? "1" : "0"; }
  std::string operator()(std::span<int64_t> list) const {
    return fmt::format("[{}]", fmt::join(list, ","));
  }
  std::string operator()(const float* number) const {
    // Six decimals as the peer prints, unless that would replay as another number.
    const std::string fixed = fmt::format("{:f}", *number);
    return static_cast<float>(parse_real(fixed)) == *number ? fixed : fmt::format("{}", *number);
  }
  std::string operator()(const Precision* precision) const {
    return precision_names()[static_cast<size_t>(*precision)];
  }
};

struct FieldParser {
  std::string_view text;
  const Types& types;

  void operator()(Type* type) const { *type = type_named(text, types); }
  void operator()(int64_t* number) const { *number = parse_integer(text); }
  void operator()(bool* flag) const {
    *flag = index_of_name("value", text, {"0", "1", "false", "true"}) % 2 == 1;
  }
  void operator()(std::span<int64_t> list) const {
    require(text.starts_with('[') && text.ends_with(']'), "'{}' is not a list in brackets", text);
    const auto items = split_list(text.substr(1, text.size() - 2));
    require(items.size() == list.size(), "'{}' should have {} numbers", text, list.size());
    for (size_t i = 0; i < list.size(); ++i) list[i] = parse_integer(items[i]);
  }
  void operator()(float* number) const {
    *number = static_cast<float>(parse_real(text));
    require(std::isfinite(*number), "'{}' is out of range", text);
  }
  void operator()(Precision* precision) const {
    const size_t index = index_of_name("precision", text, precision_names());
    *precision = static_cast<Precision>(index % (precision_names().size() - 1));
  }
};

template <typename Number>
Number parse_number(std::string_view text, std::string_view kind) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  require(error != std::errc::result_out_of_range, "'{}' is out of range: it overflows", text);
  require(error == std::errc() && end == text.end(), "'{}' is not {}", text, kind);
  return number;
}

}  // namespace

std::string Field::text() const {
  if (printed_by_name && std::ranges::count(choices, integers()[0], &Choice::number) > 0)
    return std::string(choice_name());
  return std::visit(FieldPrinter{}, value);
}

void require_choice(std::string_view name, int64_t value, std::span<const Choice> choices) {
  if (std::ranges::count(choices, value, &Choice::number) > 0) return;
  std::vector<std::string> allowed;
  for (const Choice& choice : choices)
    allowed.push_back(fmt::format("{} ({})", choice.number, choice.name));
  require(false, "{} must be one of {}", name, fmt::join(allowed, ", "));
}

void Field::assign(std::string_view text, const Types& types) const {
  with_context(name, [&] {
    if (choices.empty() || text.find_first_of("-0123456789") == 0)
      return std::visit(FieldParser{text, types}, value);
    std::vector<std::string> names;
    for (const Choice& choice : choices) names.push_back(uppercase(choice.name));
    integers()[0] = choices[index_of_name("value", uppercase(text), names)].number;
  });
}

std::string_view Field::choice_name() const {
  if (choices.empty()) return {};
  const auto found = std::ranges::find(choices, integers()[0], &Choice::number);
  return found == choices.end() ? std::string_view() : found->name;
}

double Field::number() const {
  if (float* const* real = std::get_if<float*>(&value)) return **real;
  if (bool* const* flag = std::get_if<bool*>(&value)) return **flag ? 1 : 0;
  return std::holds_alternative<int64_t*>(value) ? static_cast<double>(integers()[0]) : 0;
}

std::span<int64_t> Field::integers() const {
  if (int64_t* const* number = std::get_if<int64_t*>(&value)) return {*number, 1};
  if (const auto* list = std::get_if<std::span<int64_t>>(&value)) return *list;
  return {};
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool equal_ignoring_case(std::string_view one, std::string_view other) {
  return one.size() == other.size() && strncasecmp(one.data(), other.data(), one.size()) == 0;
}

std::string uppercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return result;
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> parts;
  if (trimmed(text).empty()) return parts;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == '(') ++depth;
    if (text[i] == ']' || text[i] == ')') --depth;
    if (text[i] == ',' && depth == 0) {
      parts.push_back(trimmed(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  parts.push_back(trimmed(text.substr(start)));
  return parts;
}

int64_t parse_integer(std::string_view text) {
  return parse_number<int64_t>(text, "a whole number");
}

double parse_real(std::string_view text) {
  const auto number = parse_number<double>(text, "a number");
  require(std::isfinite(number), "'{}' is not a finite number", text);
  return number;
}

}  // namespace test_ops
