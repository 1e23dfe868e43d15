#pragma once

#include <string>
#include <string_view>
#include <vector>

// Undoes what terminals, CI systems and web pages do to the text of a log.
namespace test_ops {

/// The lines, without colour codes, invisible characters, and Markdown's and HTML's escapes. A
/// comment, which starts with "# ", becomes an empty line.
std::vector<std::string> plain_lines(std::string_view text);

/// `line` without the margin that it shares with `neighbour`, such as a time stamp or "> ".
std::string_view without_margin(std::string_view line, std::string_view neighbour);

bool is_word_letter(char letter);
/// The letters, digits and underscores at one end of `text`.
std::string_view first_word(std::string_view text);
std::string_view last_word(std::string_view text);
/// Starts with a capital, and has no small letter.
bool is_in_capitals(std::string_view word);

/// The key of the `key=value` that `text` starts with; otherwise empty.
std::string_view first_key(std::string_view text);
/// Whether it starts with `key=value` as test-backend-ops writes that: with no blank.
bool starts_with_pair(std::string_view text);
/// Whether such a pair follows a comma.
bool has_several_pairs(std::string_view text);
/// Whether `parameters` start as those of test-backend-ops mostly do: with a type or a shape.
bool starts_like_a_case(std::string_view parameters);

}  // namespace test_ops
