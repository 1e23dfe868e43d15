#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace test_ops {

/// A table of a user's TOML file, read strictly. Every complaint is a std::invalid_argument that
/// names the file and the line.
class TomlTable {
 public:
  /// Also checks the file's `version`, which is 1 if left out.
  static TomlTable parse(std::string_view text, const std::string& file_name);

  void allow_keys(const std::vector<std::string>& known) const;
  std::vector<std::string> keys() const;
  bool is_table(std::string_view key) const;

  std::optional<std::string> text(std::string_view key) const;
  std::optional<bool> flag(std::string_view key) const;
  std::optional<double> number(std::string_view key, double min, double max) const;
  std::optional<int64_t> integer(std::string_view key, int64_t min, int64_t max) const;
  /// One value or a list of them, as text; empty if the key is absent.
  std::vector<std::string> texts(std::string_view key) const;
  /// An empty table if the key is absent.
  TomlTable table(std::string_view key) const;
  std::vector<TomlTable> tables(std::string_view key) const;

  /// "file:line" of the key, or of this table.
  std::string location(std::string_view key = {}) const;

 private:
  struct Node;
  explicit TomlTable(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace test_ops
