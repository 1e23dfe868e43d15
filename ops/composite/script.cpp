#include "ops/composite/script.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/cases/field.hpp"
#include "ops/cases/logs/log_text.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

bool starts_with_digit(std::string_view word) {
  return !word.empty() && word[0] >= '0' && word[0] <= '9';
}

bool is_in_value(char letter) {
  return is_word_letter(letter) || letter == '.' || letter == '+' || letter == '-';
}

std::pair<std::string, std::string> key_and_value(std::string_view item) {
  const size_t equals = item.find('=');
  require(equals != std::string_view::npos,
          "'{}' is not a statement such as x=f32[64,5] or y=silu[x]", item);
  std::string value(trimmed(item.substr(equals + 1)));
  require(value.find_first_of("()") == std::string::npos,
          "'{}' has parentheses; operands go in brackets, as in y=silu[x]", item);
  return {std::string(trimmed(item.substr(0, equals))), value};
}

Statement parse_statement(const std::string& name, std::string_view value) {
  require(
      first_word(name) == name && !name.empty() && !starts_with_digit(name) && name != no_operand,
      "a name has letters, digits and underscores, and starts with a letter");
  const size_t open = std::min(value.find('['), value.size());
  Statement statement{name, std::string(trimmed(value.substr(0, open))), {}};
  for (const std::string& item : bracketed_items(value.substr(open))) {
    if (item.find('=') == std::string::npos) {
      statement.operands.push_back(item);
      continue;
    }
    auto [key, setting] = key_and_value(item);
    if (setting.starts_with('['))
      setting = fmt::format("[{}]", fmt::join(bracketed_items(setting), ","));
    require(statement.parameters.emplace(key, setting).second, "{} is given twice", key);
  }
  return statement;
}

}  // namespace

bool Statement::is_input() const {
  return !operands.empty() && (starts_with_digit(operands[0]) || operands[0].starts_with('-'));
}

Script Script::parse(std::string_view text) {
  Script script;
  for (const std::string_view item : split_list(text)) {
    const auto entry = key_and_value(item);
    const std::string& name = entry.first;
    with_context(name, [&] {
      if (name == "out") {
        std::ranges::move(bracketed_items(entry.second), std::back_inserter(script.kept));
      } else if (name == "operands" && entry.second.find('[') == std::string::npos) {
        script.checks_operands =
            index_of_name("value", entry.second, {"checked", "unchecked"}) == 0;
      } else if (name == "memory") {
        const size_t memory =
            index_of_name("value", entry.second, {"guarded", "reused", "computed"});
        script.reuses_memory = memory > 0;
        script.computes_activations = memory == 2;
      } else {
        require(script.find(name) == nullptr, "this name is given twice");
        script.statements.push_back(parse_statement(name, entry.second));
      }
    });
  }
  return script;
}

std::string Script::text() const {
  std::vector<std::string> items;
  for (const Statement& statement : statements) {
    std::vector<std::string> arguments = statement.operands;
    for (const auto& [key, value] : statement.parameters)
      arguments.push_back(fmt::format("{}={}", key, value));
    items.push_back(
        fmt::format("{}={}[{}]", statement.name, statement.head, fmt::join(arguments, ",")));
  }
  if (!kept.empty()) items.push_back(fmt::format("out=[{}]", fmt::join(kept, ",")));
  if (!checks_operands) items.emplace_back("operands=unchecked");
  if (reuses_memory) items.emplace_back(computes_activations ? "memory=computed" : "memory=reused");
  return fmt::format("{}", fmt::join(items, ","));
}

Statement* Script::find(std::string_view name) {
  const auto found = std::ranges::find(statements, name, &Statement::name);
  return found == statements.end() ? nullptr : &*found;
}

bool Script::is_read(std::string_view name) const {
  return std::ranges::any_of(statements, [&](const Statement& statement) {
    return std::ranges::any_of(statement.operands, [&](std::string_view operand) {
      return first_word(operand) == name || last_word(operand) == name;
    });
  });
}

void Script::drop_unread_inputs() {
  const Script before = *this;
  std::erase_if(statements, [&](const Statement& statement) {
    return statement.is_input() && !before.is_read(statement.name);
  });
}

std::string one_side(std::string_view text, bool earlier) {
  std::string result;
  for (size_t at = 0; (at = text.find(arrow)) != std::string_view::npos;) {
    size_t start = at;
    while (start > 0 && is_in_value(text[start - 1])) --start;
    size_t end = at + arrow.size();
    while (end < text.size() && is_in_value(text[end])) ++end;
    const std::string_view before = text.substr(start, at - start);
    const std::string_view after = text.substr(at + arrow.size(), end - at - arrow.size());
    require(!before.empty() && !after.empty() && !text.substr(end).starts_with('>'),
            "'->' stands between two words or numbers, without blanks, as in eps=0.5->1e-6");
    result.append(text.substr(0, start)).append(earlier ? before : after);
    text.remove_prefix(end);
  }
  return result.append(text);
}

Shape parse_shape(const std::vector<std::string>& numbers, int64_t missing) {
  Shape shape = {missing, missing, missing, missing};
  require(!numbers.empty() && numbers.size() <= shape.size(), "a shape has one to four numbers");
  std::ranges::transform(numbers, shape.begin(), parse_integer);
  return shape;
}

std::vector<std::string> bracketed_items(std::string_view list) {
  require(list.starts_with('[') && list.ends_with(']'), "a list in brackets is missing");
  const auto items = split_list(list.substr(1, list.size() - 2));
  return {items.begin(), items.end()};
}

}  // namespace test_ops
