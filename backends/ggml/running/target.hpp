#pragma once

#include <functional>

#include "backends/ggml/running/all_threads_node.hpp"
#include "backends/ggml/running/arena_buffer.hpp"
#include "backends/ggml/running/device_queue.hpp"
#include "backends/ggml/running/recent_contexts.hpp"
#include "ops/graph/graph.hpp"

namespace test_ops::ggml {

/// For each storage, a repacking or splitting buffer type; null for one that lies with the others.
using WeightBuffers = std::vector<BufferType*>;

/// Where and how a case runs.
struct Target {
  const Library* library = nullptr;
  DeviceQueue* queue = nullptr;
  BufferType* buffers = nullptr;
  int usage = usage_any;
  /// Null if no weights get a buffer of their own.
  std::function<WeightBuffers(const Graph&)> weight_buffers{};
  /// Whether a tensor's bytes lie in its buffer as they were set, so one copy moves an arena.
  bool keeps_bytes = false;
  bool separate_tensors = false;
  /// Where the arena starts in a buffer of a device.
  int64_t shift = 0;
  ArenaBuffers* arena_buffers = nullptr;
  /// Null for a backend that does not remember graphs.
  RecentContexts* recent_contexts = nullptr;
  /// For a backend that runs on host threads.
  void (*set_threads)(Queue*, int) = nullptr;
  /// For one that chooses its thread count by the ops of a graph.
  const AllThreadsNode* all_threads = nullptr;
};

}  // namespace test_ops::ggml
