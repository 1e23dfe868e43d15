#include "ops/case_log.hpp"

#include <algorithm>
#include <cctype>

#include "ops/case.hpp"

namespace test_ops {
namespace {

constexpr std::string_view op_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::string_view key_letters = "abcdefghijklmnopqrstuvwxyz0123456789_";

/// Colour codes begin with an escape, or with what a viewer that dropped or showed it left behind.
std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t i = 0; i < line.size(); ++i) {
    const size_t end = line[i] == '[' ? line.find_first_not_of("0123456789;", i + 1) : i;
    const bool escaped = i > 0 && line[i - 1] == '\x1b';
    if (end != i && end < line.size() && (escaped || line[end] == 'm')) {
      i = end;
    } else if (line[i] != '\x1b') {
      plain += line[i];
    }
  }
  return plain;
}

bool starts_with_key(std::string_view text) {
  text = trimmed(text);
  const size_t end = text.find_first_not_of(key_letters);
  if (end == 0 || end == std::string_view::npos) return false;
  const std::string_view rest = trimmed(text.substr(end));
  return rest.starts_with('=') && !rest.starts_with("==");
}

/// The case that `op` begins, given the rest of its line; empty if it is only a word in capitals.
std::string case_after(std::string_view op, std::string_view rest) {
  const bool ours = std::ranges::count(op_names(), op) > 0;
  if (rest.starts_with('(')) {
    const size_t close = rest.find(')');
    const std::string_view parameters =
        rest.substr(0, close == std::string_view::npos ? close : close + 1);
    // The peer's support mode and our docs abbreviate a case as OP(...).
    if (parameters == "(...)") return {};
    const bool is_case = ours || (op.size() >= 3 && starts_with_key(rest.substr(1)));
    return is_case ? std::string(op).append(parameters) : std::string();
  }
  // CSV and SQL have the parameters in the next column: "OP","key=value,..."
  const size_t start = rest.find_first_not_of("\"',;\t ");
  if (start == std::string_view::npos) return {};
  const std::string_view separator = rest.substr(0, start);
  if (separator.find_first_of(",;\t") == std::string_view::npos || op.size() < 3 ||
      !starts_with_key(rest.substr(start))) {
    return {};
  }
  const bool quoted = separator.ends_with('"') || separator.ends_with('\'');
  if (!quoted && separator.find_first_of(";\t") == std::string_view::npos) return {};
  const size_t end = rest.find(separator.back(), start);
  const bool whole = end != std::string_view::npos || !quoted;
  return std::string(op)
      .append("(")
      .append(rest.substr(start, end - start))
      .append(whole ? ")" : "");
}

void find_in_line(std::string_view line, size_t number, std::vector<LoggedCase>& found) {
  size_t start = 0;
  while ((start = line.find_first_of(op_letters.substr(0, 26), start)) != std::string_view::npos) {
    const size_t end = std::min(line.find_first_not_of(op_letters, start), line.size());
    const std::string_view op = line.substr(start, end - start);
    const bool starts_word =
        start == 0 || key_letters.find(line[start - 1]) == std::string_view::npos;
    std::string text = starts_word ? case_after(op, line.substr(end)) : "";
    start = text.empty() ? end : start + text.size();
    if (!text.empty()) found.push_back({number, std::string(op), std::move(text)});
  }
}

}  // namespace

std::vector<LoggedCase> find_cases(std::string_view text) {
  std::vector<LoggedCase> found;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string line = without_colours(text.substr(0, end));
    if (!trimmed(line).starts_with("# ")) find_in_line(line, number, found);
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  return found;
}

}  // namespace test_ops
