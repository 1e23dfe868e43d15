#include "ops/cases/logs/case_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ops/cases/case.hpp"
#include "ops/cases/logs/log_text.hpp"

namespace test_ops {
namespace {

constexpr std::string_view cell_quotes = "\"'`";
constexpr std::string_view cell_edges = "\"'`,;|\t";

/// The nearest character that is no padding. The ends of a row count as a separator.
char mark_before(std::string_view text) {
  const size_t at = text.find_last_not_of(" *");
  return at == std::string_view::npos ? ',' : text[at];
}

char mark_after(std::string_view text) {
  const size_t at = text.find_first_not_of(" *");
  return at == std::string_view::npos ? ',' : text[at];
}

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

size_t find_pair(std::string_view row, size_t from) {
  for (; from < row.size(); from += std::max<size_t>(first_word(row.substr(from)).size(), 1)) {
    if (starts_with_pair(row.substr(from))) return from;
  }
  return std::string_view::npos;
}

/// The length of the parameters that start `text`, in a cell without quotes. A pair that follows
/// the wrong separator is taken in too, so that the case is refused and not run without it.
size_t unquoted_length(std::string_view text, char separator) {
  const std::string ends = is_among(separator, ";|\t") ? std::string(1, separator) : ",;|\t )\"";
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += static_cast<int>(text[i] == '[') - static_cast<int>(text[i] == ']');
    if (depth > 0 || !is_among(text[i], ends)) continue;
    const size_t next = find_pair(text, i);
    const bool goes_on = next != std::string_view::npos && !is_among(text[i], ")\"") &&
                         (text[i] == ',' || next <= i + 2);
    if (!goes_on) return i;
    i = next;
  }
  return text.size();
}

/// Other cells are in capitals too.
bool may_be_op(std::string_view word) {
  static constexpr auto others =
      std::to_array<std::string_view>({"CPU", "CUDA", "BLAS", "SYCL", "CANN", "MUSA", "MTL", "RPC",
                                       "HTP", "FAIL", "NULL", "TRUE", "FALSE"});
  return word.size() >= 3 && is_in_capitals(word) &&
         std::ranges::count(others, word.substr(0, word.find_first_of("0123456789"))) == 0;
}

/// The last cell in `part` that is one of our ops, or else the last that may be another.
std::string op_cell(std::string_view part) {
  std::string op;
  for (size_t at = 0; at < part.size(); ++at) {
    const std::string_view word = first_word(part.substr(at));
    if (word.empty()) continue;
    const bool starts_cell = is_among(mark_before(part.substr(0, at)), cell_edges);
    at += word.size();
    if (!is_among(mark_after(part.substr(at)), cell_edges)) continue;
    if (is_op(word) || (starts_cell && may_be_op(word) && !is_op(op))) op = in_capitals(word);
  }
  return op;
}

bool row_is_open(std::string_view row, std::string_view next) {
  const bool starts_row = next.starts_with('"') && !first_word(next.substr(1)).empty();
  if (std::ranges::count(row, '"') % 2 == 1) return !starts_row && !next.empty();
  if (row.ends_with("\",")) return find_pair(row, 0) == std::string_view::npos;
  return next.starts_with(",\"") || (next == "," && row.ends_with('"'));
}

}  // namespace

void unwrap_rows(std::vector<std::string>& lines) {
  for (size_t first = 0, next = 1; next < lines.size(); ++next) {
    std::string& row = lines[first];
    if (row.starts_with('"') && row.size() < longest_case_text && row_is_open(row, lines[next]) &&
        lines[next].find('(') == std::string::npos) {
      row += lines[next];
      lines[next].clear();
    } else {
      first = next;
    }
  }
}

std::vector<LoggedCase> cases_in_row(std::string_view row, size_t line) {
  std::vector<LoggedCase> found;
  for (size_t start = 0; (start = find_pair(row, 0)) != std::string_view::npos;) {
    const std::string_view before = row.substr(0, start);
    const char opener = mark_before(before);
    row.remove_prefix(start);
    const bool quoted = is_among(opener, cell_quotes);
    const size_t length = quoted ? row.find(opener) : unquoted_length(row, opener);
    const std::string_view parameters = trimmed(row.substr(0, length));
    row.remove_prefix(std::min(length, row.size()));

    std::string op = op_cell(before);
    if (!is_op(op)) {
      const std::string later = op_cell(row.substr(0, find_pair(row, 0)));
      if (op.empty() || is_op(later)) op = later;
    }
    const bool in_cell = is_among(opener, cell_edges);
    const bool several = has_several_pairs(parameters);
    const bool typical = starts_like_a_case(parameters);
    const bool lost_its_start = several && before.find('(') == std::string_view::npos &&
                                (row.starts_with("):") || row.starts_with("\",\""));
    const bool is_case = op.empty() ? (several && typical && opener != '(') || lost_its_start
                         : in_cell  ? is_op(op) || several || typical
                                    : is_op(op) && typical && opener != '(';
    if (!is_case) continue;
    std::string text(parameters.substr(0, longest_case_text));
    const bool whole = length != std::string_view::npos && text.size() == parameters.size();
    if (!op.empty()) text = fmt::format("{}({}{}", op, text, whole ? ")" : "");
    found.push_back({line, std::move(op), std::move(text)});
  }
  return found;
}

}  // namespace test_ops
