#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ops/tensor/layout.hpp"

// The text of a GRAPH case, taken apart but not yet understood. docs/graphs.md has the grammar.
namespace test_ops {

/// name=head[operands,key=value]. An input's head is its type, and its operands are its sizes.
struct Statement {
  std::string name;
  std::string head;
  std::vector<std::string> operands;
  std::map<std::string, std::string> parameters{};

  bool is_input() const;
};

struct Script {
  std::vector<Statement> statements;
  /// Intermediates that are judged too.
  std::vector<std::string> kept{};
  bool reuses_memory = false;
  /// Whether kernels write the activations first. It counts only in reused memory.
  bool computes_activations = false;
  /// Whether operands must have the strides and types that every ggml takes.
  bool checks_operands = true;

  /// Of what stands between the parentheses. Throws std::invalid_argument.
  static Script parse(std::string_view text);
  std::string text() const;
  /// Null if there is none.
  Statement* find(std::string_view name);
  bool is_read(std::string_view name) const;
  void drop_unread_inputs();
};

/// Joins what a word is in the earlier graph of a sequence to what it is in the judged one.
inline constexpr std::string_view arrow = "->";
/// Stands for an operand that is left out.
inline constexpr std::string_view no_operand = "_";

/// The text with only one side of each arrow.
std::string one_side(std::string_view text, bool earlier);

/// From one to four whole numbers; the rest are `missing`.
Shape parse_shape(const std::vector<std::string>& numbers, int64_t missing = 1);
/// The items of "[a,b]".
std::vector<std::string> bracketed_items(std::string_view list);

}  // namespace test_ops
