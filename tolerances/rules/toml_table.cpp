#include "tolerances/rules/toml_table.hpp"

// Compiled in, so that the program needs no toml++ where it runs. Its assertions fire on some
// malformed files, which must be errors instead.
#define TOML_HEADER_ONLY 1
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {

struct TomlTable::Node {
  std::shared_ptr<const toml::table> root;
  const toml::table* table;
  std::string file_name;
};

namespace {

template <typename Value>
std::optional<Value> typed_value(const toml::node* node, const std::string& location,
                                 std::string_view key, std::string_view kind) {
  if (node == nullptr) return std::nullopt;
  const bool right_kind = std::is_same_v<Value, bool> == node->is_boolean();
  auto value = node->value<Value>();
  require(right_kind && value, "{}: {} must be {}", location, key, kind);
  return value;
}

/// toml++ limits the nesting of values, but recurses on each part of a dotted key.
void require_shallow_keys(std::string_view text, const std::string& file_name) {
  constexpr int most_parts = 1000;
  int parts = 0;
  for (const char letter : text) {
    parts = letter == '\n' || letter == ',' ? 0 : parts + static_cast<int>(letter == '.');
    require(parts < most_parts, "{}: a key is nested {} deep or more", file_name, +most_parts);
  }
}

}  // namespace

TomlTable TomlTable::parse(std::string_view text, const std::string& file_name) {
  require_shallow_keys(text, file_name);
  try {
    const auto root = std::make_shared<const toml::table>(toml::parse(text));
    TomlTable result(std::make_shared<const Node>(Node{root, root.get(), file_name}));
    const int64_t version = result.integer("version", 1, INT32_MAX).value_or(1);
    require(version == 1, "{}: version {} needs a newer test-ops", result.location("version"),
            version);
    return result;
  } catch (const toml::parse_error& error) {
    throw std::invalid_argument(fmt::format("{}:{}: not valid TOML: {}", file_name,
                                            error.source().begin.line, error.description()));
  }
}

std::string TomlTable::location(std::string_view key) const {
  const toml::node* node = node_->table->get(key);
  return fmt::format("{}:{}", node_->file_name,
                     (node != nullptr ? node : node_->table)->source().begin.line);
}

std::vector<std::string> TomlTable::keys() const {
  std::vector<std::string> result;
  for (const auto& [key, value] : *node_->table) result.emplace_back(key.str());
  return result;
}

void TomlTable::allow_keys(const std::vector<std::string>& known) const {
  for (const std::string& key : keys())
    with_context(location(key), [&] { index_of_name("key", key, known); });
}

bool TomlTable::is_table(std::string_view key) const {
  return (*node_->table)[key].is_table();
}

std::optional<std::string> TomlTable::text(std::string_view key) const {
  return typed_value<std::string>(node_->table->get(key), location(key), key, "a string");
}

std::optional<bool> TomlTable::flag(std::string_view key) const {
  return typed_value<bool>(node_->table->get(key), location(key), key, "true or false");
}

std::optional<double> TomlTable::number(std::string_view key, double min, double max) const {
  const auto value = typed_value<double>(node_->table->get(key), location(key), key, "a number");
  require(!value || (*value >= min && *value <= max), "{}: {} must be from {} to {}", location(key),
          key, min, max);
  return value;
}

std::optional<int64_t> TomlTable::integer(std::string_view key, int64_t min, int64_t max) const {
  const auto value =
      typed_value<int64_t>(node_->table->get(key), location(key), key, "a whole number");
  require(!value || (*value >= min && *value <= max), "{}: {} must be from {} to {}", location(key),
          key, min, max);
  return value;
}

std::vector<std::string> TomlTable::texts(std::string_view key) const {
  const toml::node* node = node_->table->get(key);
  if (node == nullptr) return {};
  const auto as_text = [&](const toml::node& item) {
    if (item.is_string()) return item.as_string()->get();
    require(item.is_integer() || item.is_boolean(), "{}: {} must be a string or a list of strings",
            location(key), key);
    return std::to_string(item.value_or(int64_t{0}));
  };
  if (!node->is_array()) return {as_text(*node)};
  std::vector<std::string> result;
  for (const toml::node& item : *node->as_array()) result.push_back(as_text(item));
  require(!result.empty(), "{}: {} is an empty list", location(key), key);
  return result;
}

TomlTable TomlTable::table(std::string_view key) const {
  static const toml::table empty;
  const toml::node* node = node_->table->get(key);
  require(node == nullptr || node->is_table(), "{}: {} must be a table", location(key), key);
  return TomlTable(std::make_shared<const Node>(
      Node{node_->root, node == nullptr ? &empty : node->as_table(), node_->file_name}));
}

std::vector<TomlTable> TomlTable::tables(std::string_view key) const {
  const toml::node* node = node_->table->get(key);
  if (node == nullptr) return {};
  require(node->is_array_of_tables(), "{}: write each entry under [[{}]]", location(key), key);
  std::vector<TomlTable> result;
  for (const toml::node& item : *node->as_array()) {
    result.push_back(TomlTable(
        std::make_shared<const Node>(Node{node_->root, item.as_table(), node_->file_name})));
  }
  return result;
}

}  // namespace test_ops
