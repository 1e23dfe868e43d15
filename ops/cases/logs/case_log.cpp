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

struct LogPlace {
  size_t line = 0;
  size_t column = 0;
};

/// What follows an opening parenthesis.
struct Bracketed {
  std::string text;
  bool closed = false;
  /// Where to read on, if it is a case.
  LogPlace end;
};

/// Whether `text` could be a piece of a case's parameters, which a sentence cannot.
bool continues_parameters(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool between_words = text[i] == ' ' && !last_word(text.substr(0, i)).empty() &&
                               !first_word(trimmed(text.substr(i))).empty();
    const bool is_mark = std::string_view("=,.[]+-> ").find(text[i]) != std::string_view::npos;
    if (between_words || (!is_mark && !is_word_letter(text[i]))) return false;
  }
  return true;
}

/// A shell or an editor may mark a wrapped line with a backslash.
std::string_view without_wrap_mark(std::string_view text) {
  text = trimmed(text);
  return text.ends_with('\\') ? trimmed(text.substr(0, text.size() - 1)) : text;
}

Bracketed read_bracketed(const LogLines& lines, LogPlace open) {
  const std::string_view line = lines[open.line];
  const std::string_view rest = line.substr(open.column + 1, longest_case_text);
  const size_t stop = rest.find_first_of("()");
  if (stop != std::string_view::npos && rest[stop] == ')')
    return {std::string(rest.substr(0, stop)), true, {open.line, open.column + stop + 2}};
  const std::string start(without_wrap_mark(rest.substr(0, stop)));
  std::string joined = start;
  const size_t last = std::min(lines.size(), open.line + longest_case_text);
  for (size_t next = open.line + 1; stop == std::string_view::npos && next < last; ++next) {
    const std::string_view more =
        without_wrap_mark(without_margin(lines[next], line.substr(0, open.column)));
    const size_t close = more.find(')');
    joined += more.substr(0, close);
    if (joined.size() >= longest_case_text || !continues_parameters(more.substr(0, close))) break;
    if (close != std::string_view::npos)
      return {joined, true, {next, static_cast<size_t>(&more[close] - lines[next].data()) + 1}};
  }
  // Another case may begin where this one breaks off.
  const size_t next_name = stop == std::string_view::npos ? 0 : last_word(start).size();
  const size_t length = std::min(stop, rest.size()) - next_name;
  return {
      std::string(trimmed(rest.substr(0, length))), false, {open.line, open.column + 1 + length}};
}

/// The name that ends `head`, with its beginning if that was left on earlier lines.
std::string unwrapped_name(const LogLines& lines, size_t line, std::string_view head) {
  constexpr size_t most_lines = 24;
  std::string name(last_word(head));
  std::string joined = name;
  const size_t first = line - std::min(line, most_lines);
  for (std::string_view piece = name; line > first; --line) {
    if (without_margin(head, lines[line - 1]).size() > piece.size()) break;
    head = without_wrap_mark(lines[line - 1]);
    piece = last_word(head);
    if (piece.empty()) break;
    // ADD_ and RMS_NORM are one name, though the second is an op too.
    const bool unfinished = name.size() < 3 || name[0] == '_' || piece.ends_with('_');
    const bool extends = unfinished && name == joined && piece == in_capitals(piece);
    joined.insert(0, piece);
    if (extends || is_op(joined)) name = joined;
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

/// Tells a case from a call in source code and from a remark in parentheses. `adjacent` is whether
/// the parenthesis follows the name at once, and `alone` whether the line holds nothing else.
bool looks_like_case(std::string_view name, std::string_view parameters, bool adjacent,
                     bool alone) {
  // The peer's support mode and our docs abbreviate a case as OP(...).
  if (parameters == "...") return false;
  const std::string op = in_capitals(name);
  const std::string_view key = first_key(parameters);
  if (is_op(op)) {
    return (adjacent && name == op) || !key.empty() || (alone && parameters.empty()) ||
           names_a_parameter(op, first_word(trimmed(parameters)));
  }
  if (key.empty() || name.empty()) return false;
  const bool typical = starts_like_a_case(parameters);
  if (is_in_capitals(name)) {
    const bool tight =
        starts_with_pair(parameters) && (!is_in_capitals(key) || has_several_pairs(parameters));
    return typical || (adjacent && tight && name.size() >= 3 && !name.starts_with("GGML_"));
  }
  const bool has_shape = key != "type" || parameters.find(",ne") != std::string_view::npos;
  return is_op_but_for_underscores(op) || (adjacent && typical && has_shape);
}

/// Sheds what clings to a name: Markdown's emphasis, or the end of a torn colour code.
std::string_view bare_name(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  const size_t small = name.find_last_of("abcdefghijklmnopqrstuvwxyz");
  if (small == std::string_view::npos || is_op(name)) return name;
  return is_op(name.substr(small + 1)) ? name.substr(small + 1) : name;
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
    return starts_line(open) && !is_in_capitals(word) && !is_op(word) ? text : head;
  }

  bool take_case(size_t open) {
    const std::string_view line = lines_[at_.line];
    const std::string_view head = text_before(open);
    if (last_word(head).empty() && !starts_line(open)) return false;
    const size_t head_end = head.end() - line.begin();
    const std::string whole_name = unwrapped_name(lines_, at_.line, head);
    const std::string_view name = bare_name(whole_name);
    const std::string_view lead = head.substr(0, head.size() - last_word(head).size());
    const bool is_method = !is_in_capitals(name) && (lead.ends_with('.') || lead.ends_with("::"));
    if (name.empty()) return false;

    const Bracketed parameters = read_bracketed(lines_, {at_.line, open});
    if (is_method && !starts_like_a_case(parameters.text)) return false;
    const bool alone = trimmed(lead).empty() && trimmed(line).ends_with(')');
    const bool adjacent = head_end == open || last_word(head).empty();
    if (!looks_like_case(name, parameters.text, adjacent, alone)) return false;
    take_rows(std::max(head_end - last_word(head).size(), at_.column));
    const std::string op = in_capitals(name);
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
  /// All before this place has been read.
  LogPlace at_;
  std::vector<LoggedCase> found_;
};

}  // namespace

std::vector<LoggedCase> find_cases(std::string_view text) {
  return CaseFinder(text).find();
}

bool is_op(std::string_view name) {
  return std::ranges::count(op_names(), in_capitals(name)) > 0;
}

}  // namespace test_ops
