#include "ops/cases/logs/case_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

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

/// Whether the parameters go on past the delimiter at `at`, with the pair at `next_pair`. A pair
/// that follows the wrong separator is taken in too, so that the case is refused and not run
/// without it.
bool continues_past_delimiter(std::string_view text, size_t at, size_t next_pair) {
  if (next_pair == std::string_view::npos || is_among(text[at], ")\"")) return false;
  return text[at] == ',' || next_pair <= at + 2;
}

/// The length of the parameters that start `text`, in a cell without quotes.
size_t unquoted_length(std::string_view text, char separator) {
  const std::string delimiters =
      is_among(separator, ";|\t") ? std::string(1, separator) : ",;|\t )\"";
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[') ++depth;
    if (text[i] == ']') --depth;
    if (depth > 0 || !is_among(text[i], delimiters)) continue;
    const size_t next_pair = find_pair(text, i);
    if (!continues_past_delimiter(text, i, next_pair)) return i;
    i = next_pair;
  }
  return text.size();
}

/// A run of `key=value` pairs, and the text around it in its row.
struct PairRun {
  std::string_view before;
  /// The quote, separator or other mark that comes before the first key.
  char opener = ',';
  std::string_view parameters;
  /// The row ended before the closing quote.
  bool unclosed = false;
  std::string_view after;
};

std::optional<PairRun> first_pair_run(std::string_view row) {
  const size_t start = find_pair(row, 0);
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view before = row.substr(0, start);
  const std::string_view rest = row.substr(start);
  const char opener = mark_before(before);
  const size_t length =
      is_among(opener, cell_quotes) ? rest.find(opener) : unquoted_length(rest, opener);
  return PairRun{.before = before,
                 .opener = opener,
                 .parameters = trimmed(rest.substr(0, length)),
                 .unclosed = length == std::string_view::npos,
                 .after = rest.substr(std::min(length, rest.size()))};
}

/// A backend such as CUDA0, a verdict or an SQL literal: these are in capitals, as ops are.
bool is_table_keyword(std::string_view word) {
  static constexpr auto keywords =
      std::to_array<std::string_view>({"CPU", "CUDA", "BLAS", "SYCL", "CANN", "MUSA", "MTL", "RPC",
                                       "HTP", "FAIL", "NULL", "TRUE", "FALSE"});
  return std::ranges::count(keywords, word.substr(0, word.find_first_of("0123456789"))) > 0;
}

bool may_be_op(std::string_view word) {
  return word.size() >= 3 && is_in_capitals(word) && !is_table_keyword(word);
}

/// The last cell in `part` that is one of our ops, or else the last that may be another.
std::string op_cell(std::string_view part) {
  std::string known;
  std::string unknown;
  for (size_t at = 0; at < part.size(); ++at) {
    const std::string_view word = first_word(part.substr(at));
    if (word.empty()) continue;
    const bool starts_cell = is_among(mark_before(part.substr(0, at)), cell_edges);
    at += word.size();
    const bool ends_cell = is_among(mark_after(part.substr(at)), cell_edges);
    if (!ends_cell) continue;
    if (is_op(word)) known = uppercase(word);
    if (starts_cell && may_be_op(word)) unknown = word;
  }
  return known.empty() ? unknown : known;
}

/// Columns come in any order. One of our ops wins over an unknown one, and then the earlier cell.
std::string op_beside(const PairRun& run) {
  std::string earlier = op_cell(run.before);
  if (is_op(earlier)) return earlier;
  std::string later = op_cell(run.after.substr(0, find_pair(run.after, 0)));
  if (earlier.empty() || is_op(later)) return later;
  return earlier;
}

/// Pairs in parentheses are left to the reader of `OP(...)`, which has already passed them over.
bool is_bare_parameter_list(const PairRun& run) {
  return run.opener != '(' && starts_like_a_case(run.parameters);
}

/// Whether it ends as a case does in the peer's console or CSV, with its start cut off.
bool is_tail_of_case(const PairRun& run) {
  if (run.before.find('(') != std::string_view::npos) return false;
  return run.after.starts_with("):") || run.after.starts_with("\",\"");
}

/// With no op to vouch for it, a single pair could be any setting.
bool is_case_without_op(const PairRun& run) {
  if (!has_several_pairs(run.parameters)) return false;
  return is_bare_parameter_list(run) || is_tail_of_case(run);
}

/// In a table's cell, one sign of a case is enough. In running text, op and parameters must agree.
bool is_case_row(const std::string& op, const PairRun& run) {
  if (op.empty()) return is_case_without_op(run);
  const bool in_cell = is_among(run.opener, cell_edges);
  if (!in_cell) return is_op(op) && is_bare_parameter_list(run);
  return is_op(op) || has_several_pairs(run.parameters) || starts_like_a_case(run.parameters);
}

/// A case that is cut off gets no closing parenthesis, so that it is refused.
std::string row_case_text(const std::string& op, const PairRun& run) {
  const std::string_view parameters = run.parameters.substr(0, longest_case_text);
  if (op.empty()) return std::string(parameters);
  const bool cut_off = run.unclosed || run.parameters.size() > longest_case_text;
  return fmt::format("{}({}{}", op, parameters, cut_off ? "" : ")");
}

bool starts_quoted_row(std::string_view line) {
  return line.starts_with('"') && !first_word(line.substr(1)).empty();
}

/// Whether `next` is the rest of a row of quoted cells.
bool row_wraps_onto(std::string_view row, std::string_view next) {
  if (!row.starts_with('"') || row.size() >= longest_case_text) return false;
  // That line may hold a case of its own.
  if (next.find('(') != std::string_view::npos) return false;
  const bool ends_inside_cell = std::ranges::count(row, '"') % 2 == 1;
  if (ends_inside_cell) return !next.empty() && !starts_quoted_row(next);
  // After a comma, the row goes on only if its parameters are still to come.
  if (row.ends_with("\",")) return find_pair(row, 0) == std::string_view::npos;
  return next.starts_with(",\"") || (next == "," && row.ends_with('"'));
}

}  // namespace

void unwrap_rows(std::vector<std::string>& lines) {
  for (size_t first = 0, next = 1; next < lines.size(); ++next) {
    if (row_wraps_onto(lines[first], lines[next])) {
      lines[first] += lines[next];
      lines[next].clear();
    } else {
      first = next;
    }
  }
}

std::vector<LoggedCase> cases_in_row(std::string_view row, size_t line) {
  std::vector<LoggedCase> found;
  while (const std::optional<PairRun> run = first_pair_run(row)) {
    const std::string op = op_beside(*run);
    if (is_case_row(op, *run)) found.push_back({line, op, row_case_text(op, *run)});
    row = run->after;
  }
  return found;
}

}  // namespace test_ops
