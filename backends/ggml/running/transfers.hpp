#pragma once

#include "backends/ggml/graph.hpp"
#include "ops/movement/transfer.hpp"

namespace test_ops::ggml {

/// Throws Inexpressible if this version lacks the function.
void require_function(const Library& ggml, Transfer function);

/// Carries out the graph's one copy, and waits for it.
void run_transfer(const Library& ggml, Queue* queue, TransferCall call, const Graph& graph,
                  const SampleTensors& tensors);

}  // namespace test_ops::ggml
