#pragma once

#include "ops/cases/case.hpp"
#include "ops/composite/script.hpp"

namespace test_ops {

struct InputUse {
  OperandRole role = OperandRole::values;
  /// What its integers must stay below.
  int64_t bound = INT32_MAX;
  /// Whether a product takes it as its activations, which a backend may round to 8 bits.
  bool multiplied = false;
  /// Whether a ROPE takes it as the distances of a context shift.
  bool shifts = false;
  /// Whether all its readers take a row number of -1.
  bool takes_negatives = true;
  /// Whether a product of experts asks for one expert in several slots.
  bool repeats = false;
  /// Of a mask: the most finite entries in a row.
  int64_t most_open = INT64_MAX;
  /// Of a list of rows: the inputs that must mask its padding.
  std::vector<uint16_t> masks{};
};

/// A script, understood.
struct LoweredScript {
  Graph graph;
  /// For each node, its keys; none for a RESHAPE.
  std::vector<std::optional<Case>> node_cases;
  /// For each input.
  std::vector<InputUse> uses;
  /// By the name of its statement.
  std::map<std::string, View> tensors;
};

/// The script must have no arrows. Throws std::invalid_argument, which names the statement.
LoweredScript lower(const Script& script, const Types& types);

}  // namespace test_ops
