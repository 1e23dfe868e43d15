#pragma once

#include "backends/backend.hpp"
#include "backends/ggml/library/library.hpp"
#include "backends/ggml/recent_contexts.hpp"

namespace test_ops::ggml {

/// Where and how a case runs.
struct Target {
  const Library* library = nullptr;
  Queue* stream = nullptr;
  BufferType* buffers = nullptr;
  int usage = usage_any;
  /// A repacking or splitting buffer type for the first storage; null to keep it in the arena.
  BufferType* weight_buffers = nullptr;
  /// Whether a tensor's bytes lie in its buffer as they were set, so one copy moves an arena.
  bool keeps_bytes = false;
  bool separate_tensors = false;
  /// Where the arena starts in its buffer.
  int64_t shift = 0;
  /// Arenas that earlier cases left, since allocating on a device is slow; null on the host.
  std::vector<Library::BufferPointer>* spare_buffers = nullptr;
  /// Null for a backend that does not remember graphs.
  RecentContexts* recent_contexts = nullptr;
  /// For a backend that runs on host threads.
  void (*set_threads)(Queue*, int) = nullptr;
  int threads = 1;
  int batch_threads = 1;
};

std::unique_ptr<Prepared> prepare_graph(const Target& target, const Arena& arena);

}  // namespace test_ops::ggml
