#pragma once

#include "backends/ggml/tensor_table.hpp"

namespace test_ops::ggml {

/// Adds the nodes of a graph that computes gradients, and ggml's backward pass for them. Throws
/// Inexpressible where that pass would abort.
void add_both_passes(const Graph& graph, TensorTable& table);

}  // namespace test_ops::ggml
