// A graph's tensors as a program gives them to ggml's scheduler.
#pragma once

#include "backends/ggml/graph.hpp"
#include "backends/ggml/scheduling/schedule.hpp"

namespace test_ops::ggml {

/// The inputs that stay in one buffer of a device.
struct Residents {
  size_t device;
  /// Otherwise they are caches. A backend may take it that nothing writes to weights.
  bool are_weights;
  std::vector<size_t> storages;
};

std::vector<Residents> residents_of(const Graph& graph, const Schedule& schedule);

struct ScheduledTensors {
  SampleTensors sample;
  /// For each storage that holds an output, the tensor to read it from; else null.
  std::vector<Tensor*> results;
  /// Each tensor that must lie on one device, with that device.
  std::vector<std::pair<Tensor*, size_t>> pinned;
};

/// Upper bounds, as those in graph.hpp.
size_t most_scheduled_tensors(const Graph& graph);

/// `residents` has a tensor for each resident storage, and null for the others. Throws like
/// build_tensors.
ScheduledTensors build_scheduled(const Library& ggml, Context* context, const Graph& graph,
                                 const Schedule& schedule, const std::vector<Tensor*>& residents,
                                 Transcript* transcript = nullptr);

}  // namespace test_ops::ggml
