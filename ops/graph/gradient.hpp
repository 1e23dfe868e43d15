#pragma once

#include "ops/data/sample.hpp"

namespace test_ops {

/// The last node of a graph that computes gradients. It reads a loss, the loss's own gradient of 1,
/// and the tensors that are trained. Its parts are their gradients.
inline constexpr std::string_view gradient_node = "GRADIENT";

/// Why no gradient of this graph can be judged; empty if one can.
std::string missing_gradient(const Graph& forward);

/// The graph of the gradients of a loss: the sum of the output's elements, each times a weight of
/// its own. A plain sum would hide a gradient that goes to the wrong element.
Graph with_gradients(Graph forward);

/// Call it before the inputs of the forward graph are drawn.
void draw_loss_inputs(const Graph& graph, const Sample& sample);

inline bool has_gradients(const Graph& graph) {
  return graph.nodes.back().op == gradient_node;
}

}  // namespace test_ops
