#include "ops/cases/logs/log_text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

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
  if (!text.starts_with("&#")) return {};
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
  return {std::ranges::count(styles, name) > 0 ? end + 1 : 0, ""};
}

/// Colour codes begin with an escape, or with what a viewer that dropped or showed it left behind.
Escape colour_escape(std::string_view text) {
  const bool escaped = text.starts_with("\x1b[");
  const size_t end = text.find_first_not_of("0123456789;", escaped ? 2 : 1);
  const bool is_code =
      end != std::string_view::npos && (escaped || (text[0] == '[' && text[end] == 'm'));
  return {is_code ? end + 1 : 0, ""};
}

Escape escape_at(std::string_view text) {
  if (text[0] == '[' || text.starts_with("\x1b[")) return colour_escape(text);
  if (text[0] == '<') return tag_escape(text);
  if (text.starts_with("&#")) return numbered_escape(text);
  if (text[0] == '\\' && text.size() > 1 && std::ispunct(static_cast<unsigned char>(text[1])) != 0)
    return {2, text.substr(1, 1)};
  const bool ordinary = text[0] >= ' ' && text[0] <= '~' && text[0] != '&' && text[0] != '\\';
  return ordinary ? Escape{} : spelled_escape(text);
}

std::string plain_line(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    const Escape escape = escape_at(line);
    plain += escape.length == 0 ? line.substr(0, 1) : escape.meaning;
    line.remove_prefix(std::max<size_t>(escape.length, 1));
  }
  return trimmed(plain).starts_with("# ") ? "" : plain;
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
  // Numbers differ from line to line, and so do the blanks that align them.
  const auto take_token = [](std::string_view& text) {
    text = text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const char token = text.empty() ? '\n' : digits > 0 ? '0' : text[0];
    text.remove_prefix(std::min(std::max<size_t>(digits, 1), text.size()));
    return token;
  };
  for (std::string_view rest = line; !rest.empty();) {
    const char token = take_token(rest);
    if (token != take_token(neighbour) || token == '\n') break;
    const bool ends_margin = token == '>' || token == '|' || rest.starts_with(' ') ||
                             rest.starts_with('\t') ||
                             (token == ':' && rest.find(':') == std::string_view::npos);
    if (ends_margin) line = rest;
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
  return !word.empty() && word[0] >= 'A' && word[0] <= 'Z' && word == in_capitals(word);
}

std::string_view first_key(std::string_view text) {
  text = trimmed(text);
  const std::string_view key = first_word(text);
  const std::string_view rest = trimmed(text.substr(key.size()));
  return rest.starts_with('=') && !rest.starts_with("==") ? key : "";
}

bool starts_with_pair(std::string_view text) {
  const std::string_view key = first_word(text);
  const std::string_view rest = text.substr(key.size());
  const bool is_xml_attribute = rest.starts_with("=\"") && !rest.starts_with("=\",");
  return !key.empty() && std::isalpha(key[0]) != 0 && !is_xml_attribute && rest.starts_with('=') &&
         !rest.starts_with("==");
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
