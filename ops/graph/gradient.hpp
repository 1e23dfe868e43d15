#pragma once

#include "ops/data/sample.hpp"
#include "ops/graph/operators.hpp"

namespace test_ops {

/// Why no gradient of this graph can be judged; empty if one can.
std::string missing_gradient(const Graph& forward);

/// The graph of the gradients of a loss: the sum of the output's elements, each times a weight of
/// its own. A plain sum would hide a gradient that goes to the wrong element.
Graph with_gradients(Graph forward);

/// Call it before the inputs of the forward graph are drawn.
void draw_loss_inputs(const Graph& graph, const Sample& sample);

inline bool has_gradients(const Graph& graph) {
  return graph.nodes.back().is(ops::gradient);
}

}  // namespace test_ops
