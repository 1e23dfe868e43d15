#pragma once

#include <functional>
#include <map>

#include "ops/cases/case.hpp"

// The ops that a GRAPH can hold. A node is a case of its op, whose sizes and types come from its
// operands; so the op's own code checks it and gives its result, and its tolerance rules apply.
namespace test_ops {

/// What an input must hold for the node that reads it.
enum class OperandRole {
  values,
  positive,
  weights,
  mask,
  unit_rows,
  log_decays,
  fractions,
  /// It is written, and what is not written must stay.
  destination,
  // Integers, of which the stricter comes later.
  positions,
  row_numbers,
  distinct_row_numbers
};

/// What ggml asks of an operand's strides.
enum class Strides { any, whole_rows, even_rows, dense };

struct OperandForm {
  OperandRole role = OperandRole::values;
  Strides strides = Strides::whole_rows;
  bool optional = false;
};

/// A node's case, while its parameters are worked out.
struct NodeCase {
  Case subject;
  /// In the order of ggml's constructor.
  Inputs operands;
  /// What its row numbers or positions must stay below.
  int64_t bound = 0;

  bool has(size_t operand) const { return operands[operand].has_value(); }
  const Layout& layout(size_t operand) const { return operands[operand].value().layout; }
  const Shape& shape(size_t operand) const { return layout(operand).shape; }
  Field field(std::string_view name);
  void set(std::string_view name, std::initializer_list<int64_t> numbers);
  void set(std::string_view name, const Shape& shape);
  void set_flag(std::string_view name, bool value);
  /// To the type of an operand.
  void set_type(std::string_view name, size_t operand);
};

struct NodeForm {
  std::vector<OperandForm> operands;
  /// Those of the op's that a statement may give.
  std::vector<std::string> parameters;
  /// Sets the others.
  std::function<void(NodeCase&)> derive;
};

/// By the op's name in small letters.
using NodeForms = std::map<std::string, NodeForm>;
const NodeForms& node_forms();

inline constexpr OperandForm in_rows{};
inline constexpr OperandForm in_any_order{OperandRole::values, Strides::any};
inline constexpr OperandForm all_dense{OperandRole::values, Strides::dense};

/// For an op whose first two parameters are the type and the shape of its first operand.
void take_first_operand(NodeCase& node);

/// Those of the ops that slide a window, pad or mask.
void add_image_forms(NodeForms& forms);
void add_scan_forms(NodeForms& forms);

/// Whether its limits come from a model of its stored operands, so that those must be outputs.
bool needs_stored_operands(std::string_view op);

}  // namespace test_ops
