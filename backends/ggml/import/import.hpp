// Turns any ggml graph into ours.
#pragma once

#include <functional>

#include "backends/ggml/import/seen_tensor.hpp"
#include "ops/composite/script.hpp"
#include "ops/graph/graph.hpp"

namespace test_ops::ggml {

using SeenTensors = std::span<const SeenTensor>;

/// A node that none of our formulas may stand for: we lack its op, or it has an operand or a word
/// of op_params that we do not know. The message says which.
struct Opaque : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// The storage of each of its views is that tensor's index. Throws Opaque.
Node import_node(SeenTensors tensors, int index);

/// How ggml's node differs from ours in its op or its attributes; empty if it does not.
std::string attribute_difference(const Node& node, const SeenTensor& seen);

/// Whether the op has a flag of this name that ggml's node lacks, as MUL_MAT_ID has `skip`.
bool only_chooses_data(std::string_view op, std::string_view flag);

/// Whether the graph has just the nodes of a whole one of ggml, on tensors that lie alike.
bool has_same_nodes(const Graph& graph, SeenTensors tensors);

struct ImportOptions {
  /// Otherwise each operand is dense.
  bool keeps_strides = true;
  /// For the operands to which the script gives another shape than they had.
  std::function<Shape(int index)> operand_shape{};
};

/// The statement's name for a tensor.
std::string name_at(SeenTensors tensors, int index);

/// Its outputs are the visible nodes. Throws Opaque for the first node that is, and
/// std::invalid_argument for a view that a script cannot write.
Script import_graph(SeenTensors tensors, const ImportOptions& options = {});

}  // namespace test_ops::ggml
