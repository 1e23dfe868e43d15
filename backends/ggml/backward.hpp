#pragma once

#include "backends/ggml/nodes/node_site.hpp"

namespace test_ops::ggml {

/// Throws Inexpressible if ggml would abort while it builds the backward pass of this graph.
void check_backward_pass(const Graph& graph);

/// Has ggml build the backward pass of a GRADIENT node, in a graph with room for `capacity` nodes.
/// Returns the gradient of each trained input.
std::vector<Tensor*> build_gradients(const NodeSite& site, size_t capacity);

}  // namespace test_ops::ggml
