#pragma once

#include <functional>

#include "backends/ggml/watch/program_ggml.hpp"

namespace test_ops::watch {

/// Starts a graph, and returns ggml's status.
using Compute = std::function<int(ggml::ComputeGraph*)>;

/// Runs a graph in pieces, and has some of them judged. `backend` is null for a graph that is given
/// straight to the CPU code. A call from within another only computes.
int watch_graph(ggml::Queue* backend, ggml::ComputeGraph* graph, const Compute& compute);

/// Runs a graph that ggml's scheduler splits among its backends, so that the parts count as one.
int watch_parts(ggml::ComputeGraph* graph, const Compute& compute);

/// For the CPU code that is about to run.
void note_threads(int count);

}  // namespace test_ops::watch
