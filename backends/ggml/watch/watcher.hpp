// What the program's calls to ggml lead to. A call from within another only computes.
#pragma once

#include "backends/ggml/watch/split.hpp"

namespace test_ops::watch {

/// Runs a graph on one backend, which is null for one that is given straight to the CPU code.
int watch_graph(ggml::Queue* backend, ggml::ComputeGraph* graph, const Compute& compute);

/// Before a scheduler splits a graph.
void note_built(ggml::Scheduler* scheduler, ggml::ComputeGraph* graph);
void forget_built(ggml::Scheduler* scheduler);
/// Runs a graph under a scheduler, so that its splits count as one graph.
int watch_scheduled(ggml::Scheduler* scheduler, ggml::ComputeGraph* graph,
                    const std::function<int()>& compute);

/// After a tensor was set. `backend` is the one to wait for, or null.
void watch_upload(ggml::Queue* backend, const Tensor* tensor, std::span<const std::byte> bytes,
                  size_t offset);

/// For the CPU code that is about to run.
void note_threads(int count);

}  // namespace test_ops::watch
