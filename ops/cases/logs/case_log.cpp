#include "ops/cases/logs/case_log.hpp"

#include <algorithm>
#include <optional>

#include "ops/cases/case.hpp"
#include "ops/cases/logs/case_rows.hpp"
#include "ops/cases/logs/log_text.hpp"

namespace test_ops {
namespace {

using LogLines = std::vector<std::string>;

/// How far back from a parenthesis its name and margin are looked for.
constexpr size_t longest_prefix = 400;

struct LogPosition {
  size_t line = 0;
  size_t column = 0;
};

/// What follows an opening parenthesis.
struct Bracketed {
  std::string text;
  bool closed = false;
  /// Where to read on, if it is a case.
  LogPosition end;
};

bool is_parameter_letter(char letter) {
  return is_word_letter(letter) ||
         std::string_view("=,.[]+-> ").find(letter) != std::string_view::npos;
}

bool is_blank_between_words(std::string_view text, size_t at) {
  return text[at] == ' ' && !last_word(text.substr(0, at)).empty() &&
         !first_word(trimmed(text.substr(at))).empty();
}

/// Whether `text` could be a piece of a case's parameters, which a sentence cannot.
bool continues_parameters(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_parameter_letter(text[i]) || is_blank_between_words(text, i)) return false;
  }
  return true;
}

/// A shell or an editor may mark a wrapped line with a backslash.
std::string_view without_wrap_mark(std::string_view text) {
  text = trimmed(text);
  return text.ends_with('\\') ? trimmed(text.substr(0, text.size() - 1)) : text;
}

/// Joins the lines after `open` to `start`, if they lead to a closing parenthesis.
std::optional<Bracketed> read_wrapped(const LogLines& lines, LogPosition open,
                                      std::string_view start) {
  const std::string_view prefix = std::string_view(lines[open.line]).substr(0, open.column);
  std::string joined(without_wrap_mark(start));
  const size_t last = std::min(lines.size(), open.line + longest_case_text);
  for (size_t next = open.line + 1; next < last; ++next) {
    const std::string_view more = without_wrap_mark(without_margin(lines[next], prefix));
    const size_t close = more.find(')');
    const std::string_view piece = more.substr(0, close);
    joined += piece;
    if (joined.size() >= longest_case_text || !continues_parameters(piece)) return std::nullopt;
    if (close == std::string_view::npos) continue;
    const auto column = static_cast<size_t>(&more[close] - lines[next].data());
    return Bracketed{joined, true, {next, column + 1}};
  }
  return std::nullopt;
}

/// `text` follows the parenthesis at `open`, and nothing closes it.
Bracketed unclosed_bracket(LogPosition open, std::string_view text) {
  return {std::string(trimmed(text)), false, {open.line, open.column + 1 + text.size()}};
}

Bracketed read_bracketed(const LogLines& lines, LogPosition open) {
  const std::string_view line = lines[open.line];
  const std::string_view rest = line.substr(open.column + 1, longest_case_text);
  const size_t stop = rest.find_first_of("()");
  if (stop == std::string_view::npos)
    return read_wrapped(lines, open, rest).value_or(unclosed_bracket(open, rest));
  const std::string_view inside = rest.substr(0, stop);
  if (rest[stop] == ')') return {std::string(inside), true, {open.line, open.column + stop + 2}};
  // Another case may begin where this one breaks off, so its name is left unread.
  const std::string_view next_name = last_word(without_wrap_mark(inside));
  return unclosed_bracket(open, inside.substr(0, stop - next_name.size()));
}

/// Whether a line break between the two is likely to be inside one name. ADD_ and RMS_NORM are one
/// name, though the second is an op too.
bool is_split_name(std::string_view start, std::string_view end) {
  if (start != uppercase(start)) return false;
  return end.size() < 3 || end.starts_with('_') || start.ends_with('_');
}

/// The name that ends `head`, with its beginning if that was left on earlier lines.
std::string unwrapped_name(const LogLines& lines, size_t line, std::string_view head) {
  constexpr size_t most_lines = 24;
  std::string name(last_word(head));
  std::string joined = name;
  const size_t first = line - std::min(line, most_lines);
  for (std::string_view piece = name; line > first; --line) {
    const bool starts_its_line = without_margin(head, lines[line - 1]).size() <= piece.size();
    if (!starts_its_line) break;
    head = without_wrap_mark(lines[line - 1]);
    piece = last_word(head);
    if (piece.empty()) break;
    const bool extends_name = name == joined && is_split_name(piece, name);
    joined.insert(0, piece);
    if (extends_name || is_op(joined)) name = joined;
  }
  return name;
}

bool names_a_parameter(const std::string& op, std::string_view word) {
  Case subject = default_case(op);
  return word.size() > 1 && std::ranges::count(fields_of(subject), word, &Field::name) > 0;
}

bool is_op_but_for_underscores(std::string name) {
  std::erase(name, '_');
  return std::ranges::any_of(op_names(), [&](std::string op) {
    std::erase(op, '_');
    return op == name;
  });
}

/// A name and a parenthesis: a case, a call in source code, or a word before a remark.
struct CaseCandidate {
  std::string_view name;
  std::string_view parameters;
  /// The parenthesis follows the name at once.
  bool adjacent = false;
  /// The line holds nothing else.
  bool alone = false;
  /// The name follows `.` or `::`.
  bool qualified = false;
};

/// Any sign will do, so that a malformed case is reported and not passed over.
bool is_case_of_known_op(const CaseCandidate& candidate) {
  const std::string op = uppercase(candidate.name);
  if (candidate.adjacent && candidate.name == op) return true;
  if (candidate.alone && candidate.parameters.empty()) return true;
  if (!first_key(candidate.parameters).empty()) return true;
  return names_a_parameter(op, first_word(trimmed(candidate.parameters)));
}

/// A name in capitals may be an op that we lack, or a macro.
bool is_case_of_unknown_op(const CaseCandidate& candidate) {
  if (starts_like_a_case(candidate.parameters)) return true;
  if (candidate.name.size() < 3 || candidate.name.starts_with("GGML_")) return false;
  if (!candidate.adjacent || !starts_with_pair(candidate.parameters)) return false;
  // A lone KEY=value is more likely a setting.
  return !is_in_capitals(first_key(candidate.parameters)) ||
         has_several_pairs(candidate.parameters);
}

/// Any other name is mostly a function's, but may be an op as someone typed it.
bool is_case_of_misspelled_op(const CaseCandidate& candidate) {
  if (is_op_but_for_underscores(uppercase(candidate.name))) return true;
  if (!candidate.adjacent || !starts_like_a_case(candidate.parameters)) return false;
  // Many functions take a `type`, so a shape must follow that.
  return first_key(candidate.parameters) != "type" ||
         candidate.parameters.find(",ne") != std::string_view::npos;
}

bool is_method_call(const CaseCandidate& candidate) {
  return candidate.qualified && !is_in_capitals(candidate.name) &&
         !starts_like_a_case(candidate.parameters);
}

bool looks_like_case(const CaseCandidate& candidate) {
  // The peer's support mode and our docs abbreviate a case as OP(...).
  if (candidate.parameters == "..." || is_method_call(candidate)) return false;
  if (is_op(candidate.name)) return is_case_of_known_op(candidate);
  if (first_key(candidate.parameters).empty()) return false;
  if (is_in_capitals(candidate.name)) return is_case_of_unknown_op(candidate);
  return is_case_of_misspelled_op(candidate);
}

/// Sheds what clings to a name: Markdown's emphasis, or the end of a torn colour code.
std::string_view bare_name(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  const size_t last_lowercase = name.find_last_of("abcdefghijklmnopqrstuvwxyz");
  if (last_lowercase == std::string_view::npos || is_op(name)) return name;
  const std::string_view suffix = name.substr(last_lowercase + 1);
  return is_op(suffix) ? suffix : name;
}

class CaseFinder {
 public:
  explicit CaseFinder(std::string_view text) : lines_(plain_lines(text)) { unwrap_rows(lines_); }

  std::vector<LoggedCase> find() && {
    for (; at_.line < lines_.size(); at_ = {at_.line + 1, 0}) {
      for (size_t open = 0; (open = lines_[at_.line].find('(', open)) != std::string::npos;)
        open = take_case(open) ? at_.column : open + 1;
      take_rows(lines_[at_.line].size());
    }
    return std::move(found_);
  }

 private:
  /// Whether only a margin comes before `column`.
  bool starts_line(size_t column) const {
    if (at_.line == 0 || column > longest_prefix) return false;
    const std::string_view line = std::string_view(lines_[at_.line]).substr(0, 2 * longest_prefix);
    return without_margin(line, lines_[at_.line - 1]).data() == &line[column];
  }

  /// The text before a parenthesis, up to the end of the word that may name its op.
  std::string_view text_before(size_t open) const {
    const size_t from = open - std::min(open, longest_prefix);
    const std::string_view text = std::string_view(lines_[at_.line]).substr(from, open - from);
    const std::string_view head = text.substr(0, text.find_last_not_of(" \t*`") + 1);
    // Where a line wraps just before the parenthesis, that word is the end of a time stamp.
    const std::string_view word = last_word(head);
    const bool is_margin = starts_line(open) && !is_in_capitals(word) && !is_op(word);
    return is_margin ? text : head;
  }

  /// Takes the case whose parenthesis is at `open`, if there is one, and any rows before it.
  bool take_case(size_t open) {
    const std::string_view line = lines_[at_.line];
    const std::string_view head = text_before(open);
    const std::string_view word = last_word(head);
    if (word.empty() && !starts_line(open)) return false;
    const std::string whole_name = unwrapped_name(lines_, at_.line, head);
    const std::string_view name = bare_name(whole_name);
    if (name.empty()) return false;

    const size_t word_end = head.end() - line.begin();
    const std::string_view lead = head.substr(0, head.size() - word.size());
    const Bracketed parameters = read_bracketed(lines_, {at_.line, open});
    const CaseCandidate candidate{.name = name,
                                  .parameters = parameters.text,
                                  .adjacent = word_end == open || word.empty(),
                                  .alone = trimmed(lead).empty() && trimmed(line).ends_with(')'),
                                  .qualified = lead.ends_with('.') || lead.ends_with("::")};
    if (!looks_like_case(candidate)) return false;

    take_rows(std::max(word_end - word.size(), at_.column));
    const std::string op = uppercase(name);
    found_.push_back(
        {at_.line + 1, op, op + "(" + parameters.text + (parameters.closed ? ")" : "")});
    at_ = parameters.end;
    return true;
  }

  /// Looks at the text from the last case up to `end`.
  void take_rows(size_t end) {
    const std::string_view line = lines_[at_.line];
    // A record repeats its case as `op` and `params`.
    if (line.starts_with("{\"type\":")) return;
    for (LoggedCase& one : cases_in_row(line.substr(at_.column, end - at_.column), at_.line + 1))
      found_.push_back(std::move(one));
  }

  LogLines lines_;
  /// All before this position has been read.
  LogPosition at_;
  std::vector<LoggedCase> found_;
};

}  // namespace

std::vector<LoggedCase> find_cases(std::string_view text) {
  return CaseFinder(text).find();
}

bool is_op(std::string_view name) {
  return std::ranges::count(op_names(), uppercase(name)) > 0;
}

}  // namespace test_ops
