#include "ops/cases/logs/log_text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "ops/cases/field.hpp"

namespace test_ops {
namespace {

/// The first `length` bytes of some text stand for `meaning`. A length of 0 is no match.
struct Escape {
  size_t length = 0;
  std::string_view meaning;
};

Escape spelled_escape(std::string_view text) {
  static constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\x1b", ""},      {"\\u001b", ""},   {"\\x1b", ""},     {"\\033", ""},
       {"\\n", " "},      {"\\t", "\t"},     {"\uFEFF", ""},    {"\u200B", ""},
       {"\u00AD", ""},    {"\u00A0", " "},   {"\u202F", " "},   {"\u201C", "\""},
       {"\u201D", "\""},  {"\u2018", "'"},   {"\u2019", "'"},   {"\u2026", "..."},
       {"&nbsp;", " "},   {"&quot;", "\""},  {"&apos;", "'"},   {"&lt;", "<"},
       {"&gt;", ">"},     {"&amp;", "&"},    {"&lpar;", "("},   {"&rpar;", ")"},
       {"&lsqb;", "["},   {"&rsqb;", "]"},   {"&lbrack;", "["}, {"&rbrack;", "]"},
       {"&lowbar;", "_"}, {"&equals;", "="}, {"&comma;", ","},  {"&period;", "."}});
  for (const auto& [spelling, meaning] : spellings) {
    if (text.starts_with(spelling)) return {spelling.size(), meaning};
  }
  return {};
}

/// Such as &#91; or &#x5B;
Escape numbered_escape(std::string_view text) {
  static constexpr std::string_view marks = " \"'(),.=[]_|";
  const bool hex = text.starts_with("&#x") || text.starts_with("&#X");
  unsigned char code = 0;
  const char* end =
      std::from_chars(text.begin() + (hex ? 3 : 2), text.end(), code, hex ? 16 : 10).ptr;
  const size_t mark = marks.find(static_cast<char>(code));
  if (end == text.end() || *end != ';' || mark == std::string_view::npos) return {};
  return {static_cast<size_t>(end + 1 - text.begin()), marks.substr(mark, 1)};
}

/// Only tags that style text or make cells: others, as in JUnit, hold cases in their attributes.
Escape tag_escape(std::string_view text) {
  static constexpr auto styles = std::to_array<std::string_view>(
      {"b", "i", "em", "strong", "code", "tt", "span", "br", "wbr"});
  const std::string_view name = first_word(text.substr(text.starts_with("</") ? 2 : 1));
  const size_t end = text.find_first_of("<>", 1);
  if (end == std::string_view::npos || text[end] != '>') return {};
  if (name == "td" || name == "th") return {end + 1, "\t"};
  if (std::ranges::count(styles, name) > 0) return {end + 1, ""};
  return {};
}

/// The index of the letter that ends a terminal's code whose numbers begin at `from`.
size_t final_byte_index(std::string_view text, size_t from) {
  return text.find_first_not_of("0123456789;", from);
}

/// Such as ESC[1;32m or ESC[K
Escape terminal_escape(std::string_view text) {
  const size_t end = final_byte_index(text, 2);
  if (end == std::string_view::npos) return {};
  return {end + 1, ""};
}

/// Such as [1;32m, which is left when a viewer drops the ESC or spells it out.
Escape bare_colour_escape(std::string_view text) {
  const size_t end = final_byte_index(text, 1);
  if (end == std::string_view::npos || text[end] != 'm') return {};
  // Or it starts a graph's operands, as in neg[m] or add[mask,x].
  const char next = end + 1 < text.size() ? text[end + 1] : ' ';
  if (end == 1 &&
      std::string_view("abcdefghijklmnopqrstuvwxyz0123456789_,]").find(next) != text.npos)
    return {};
  return {end + 1, ""};
}

bool starts_with_markdown_escape(std::string_view text) {
  return text.size() > 1 && text[0] == '\\' &&
         std::ispunct(static_cast<unsigned char>(text[1])) != 0;
}

/// Spares most characters the search through the spellings.
bool may_start_spelled_escape(char letter) {
  const bool printable = letter >= ' ' && letter <= '~';
  return !printable || letter == '&' || letter == '\\';
}

Escape escape_at(std::string_view text) {
  if (text.starts_with("\x1b[")) return terminal_escape(text);
  if (text.starts_with('[')) return bare_colour_escape(text);
  if (text.starts_with('<')) return tag_escape(text);
  if (text.starts_with("&#")) return numbered_escape(text);
  if (starts_with_markdown_escape(text)) return {2, text.substr(1, 1)};
  if (may_start_spelled_escape(text[0])) return spelled_escape(text);
  return {};
}

std::string plain_line(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    const Escape escape = escape_at(line);
    plain += escape.length == 0 ? line.substr(0, 1) : escape.meaning;
    line.remove_prefix(std::max<size_t>(escape.length, 1));
  }
  const bool is_comment = trimmed(plain).starts_with("# ");
  return is_comment ? "" : plain;
}

/// How many characters at the start of `text` are among `letters`.
size_t leading_count(std::string_view text, std::string_view letters) {
  return std::min(text.find_first_not_of(letters), text.size());
}

/// Removes the next character or number from `text`. Numbers differ from line to line, and so do
/// the blanks that align them, so every number is the token '0' and blanks are none.
std::optional<char> take_margin_token(std::string_view& text) {
  text.remove_prefix(leading_count(text, " \t"));
  if (text.empty()) return std::nullopt;
  const size_t digits = leading_count(text, "0123456789");
  const char token = digits > 0 ? '0' : text[0];
  text.remove_prefix(std::max<size_t>(digits, 1));
  return token;
}

bool may_end_margin(char token, std::string_view rest) {
  if (token == '>' || token == '|') return true;
  // Only the last colon, since the others may be inside a time stamp.
  if (token == ':' && rest.find(':') == std::string_view::npos) return true;
  return rest.starts_with(' ') || rest.starts_with('\t');
}

/// With `=`, and not with the comparison `==`.
bool starts_with_assignment(std::string_view text) {
  return text.starts_with('=') && !text.starts_with("==");
}

}  // namespace

std::vector<std::string> plain_lines(std::string_view text) {
  // A crash can leave zero bytes in a log.
  std::string visible(text);
  std::erase(visible, '\0');
  std::vector<std::string> lines;
  for (text = visible; !text.empty();) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(plain_line(text.substr(0, end)));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  return lines;
}

std::string_view without_margin(std::string_view line, std::string_view neighbour) {
  for (std::string_view rest = line; !rest.empty();) {
    const std::optional<char> token = take_margin_token(rest);
    if (!token || token != take_margin_token(neighbour)) break;
    if (may_end_margin(*token, rest)) line = rest;
  }
  return trimmed(line);
}

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_word_letter)};
}

std::string_view last_word(std::string_view text) {
  return {std::find_if_not(text.rbegin(), text.rend(), is_word_letter).base(), text.end()};
}

bool is_in_capitals(std::string_view word) {
  return !word.empty() && word[0] >= 'A' && word[0] <= 'Z' && word == uppercase(word);
}

std::string_view first_key(std::string_view text) {
  text = trimmed(text);
  const std::string_view key = first_word(text);
  const std::string_view rest = trimmed(text.substr(key.size()));
  return starts_with_assignment(rest) ? key : "";
}

bool starts_with_pair(std::string_view text) {
  const std::string_view key = first_word(text);
  if (key.empty() || std::isalpha(key[0]) == 0) return false;
  const std::string_view rest = text.substr(key.size());
  // In CSV, the quote after an empty value closes the cell.
  const bool is_xml_attribute = rest.starts_with("=\"") && !rest.starts_with("=\",");
  return starts_with_assignment(rest) && !is_xml_attribute;
}

bool has_several_pairs(std::string_view text) {
  for (size_t at = 0; (at = text.find(',', at)) != std::string_view::npos;) {
    if (starts_with_pair(text.substr(++at))) return true;
  }
  return false;
}

bool starts_like_a_case(std::string_view parameters) {
  const std::string_view key = first_key(parameters);
  return key == "type" || key.starts_with("type_") || key == "ne" || key.starts_with("ne_") ||
         key == "hs" || key == "hsk";
}

}  // namespace test_ops
