#pragma once

#include <optional>

#include "ops/graph/attribute.hpp"
#include "ops/tensor/view.hpp"

namespace test_ops {

struct Node;
struct Window;

/// Ops that share their shapes, data, suite rules and planted faults.
enum class Family {
  product,
  attention,
  rope,
  reduction,
  selection,
  elementwise,
  movement,
  window,
  scan,
  training,
  graph
};

/// In the order of Family, as tolerance rules name them.
const std::vector<std::string>& family_names();

/// What an operand must hold.
enum class OperandRole {
  values,
  positive,
  weights,
  mask,
  unit_rows,
  log_decays,
  fractions,
  hadamard_matrix,
  lower_triangle,
  /// Some of its rows are written, and the others must stay.
  cache,
  /// It only says where the result goes.
  destination,
  // Integers, of which the stricter comes later.
  integers,
  /// Numbers of which those outside their bound name nothing.
  picks,
  positions,
  row_numbers,
  distinct_row_numbers
};

/// What ggml asks of an operand's strides.
enum class Strides { any, whole_rows, even_rows, dense };

using TypeNames = std::vector<std::string_view>;

struct OperandSchema {
  std::string_view name;
  Strides strides = Strides::whole_rows;
  OperandRole role = OperandRole::values;
  bool optional = false;
  /// The types for which the operator is defined, if they differ from its other operands'.
  TypeNames types{};
  /// In place of the operator's, for an operand that counts something else.
  int64_t (*bound)(const Node&) = nullptr;

  bool holds_integers() const { return role >= OperandRole::integers; }
};

/// Whether the result lies over the first operand.
enum class InPlace { never, allowed, by_default, always };

enum class Trait {
  /// It has several right answers, so its formula looks at the backend's.
  several_answers,
  /// Its result holds the indices of the largest values.
  ranks,
  /// A router may make its scores with it, in one kernel with their ranking.
  scores_experts,
  /// Its formula reads stored tensors, and no bounds.
  needs_stored_operands,
  never_negative,
  rejects_negatives,
  /// A value of -inf in its first operand means "masked".
  takes_masked,
  /// It adds up each row's squares, or its exponentials.
  sums_squares,
  sums_exponentials,
  /// It may give -inf on purpose.
  makes_masked,
  /// Its result is an operand with some elements replaced, so no row is final before the end.
  patches_operand,
  /// It gives memory another shape, and computes nothing.
  only_renames
};

/// What a node computes. Its formula is in reference/, and its form in ggml in backends/ggml/.
struct Operator {
  std::string_view name;
  Family family;
  /// One line for the manual.
  std::string_view summary;
  /// In the order of ggml's sources.
  std::vector<OperandSchema> operands;
  std::vector<Attribute> attributes{};
  /// Throws std::invalid_argument if the operands and attributes make no sense together.
  Layout (*result)(const Node&) = nullptr;
  /// The types for which it is defined; empty for all that `result` takes.
  TypeNames types{};
  InPlace in_place = InPlace::never;
  std::vector<Trait> traits{};
  /// The operands that ggml's backward pass gives a gradient.
  std::vector<size_t> trained{};
  /// The types of its first operand in the kernels of inference engines, if those are fewer.
  TypeNames kernel_types{};
  /// Works out the attributes whose defaults depend on the operands.
  void (*complete)(Node&) = nullptr;
  /// Names a variant that makes sense but has no one right answer; otherwise empty.
  std::string (*missing_variant)(const Node&) = nullptr;
  /// What the integers in its operands stay below.
  int64_t (*bound)(const Node&) = nullptr;
  /// What it writes, if that is not just its result.
  std::vector<View> (*parts)(const Node&) = nullptr;
  /// For an operator that slides one.
  Window (*window)(const Node&) = nullptr;

  bool has(Trait trait) const;
  /// The index of its first operand with this role.
  std::optional<size_t> operand_with(OperandRole role) const;
  /// Whether it multiplies weights with activations, which are its first two operands.
  bool multiplies() const { return operand_with(OperandRole::weights).has_value(); }
};

}  // namespace test_ops
