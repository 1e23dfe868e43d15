#pragma once

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// While it lives, a failed assertion on this thread throws Aborted, if any queue survives those.
struct ComputingScope {
  ComputingScope();
  ComputingScope(const ComputingScope&) = delete;
  ComputingScope& operator=(const ComputingScope&) = delete;
  ~ComputingScope();
};

/// What ggml calls a backend: the queue on which a device computes graphs.
class DeviceQueue {
 public:
  /// Throws Unavailable.
  DeviceQueue(const Library& ggml, Device* device);

  Queue* get() const { return queue_.get(); }
  /// Takes a new queue in place of this one. Throws Unavailable.
  void start();

  /// From now on a failed assertion in `compute` throws Aborted, and leaves a fresh queue. Only for
  /// a device whose host code runs on the calling thread, and keeps its state in the queue.
  void survive_assertions();

  /// Waits for the graph. Throws std::bad_alloc or ErrorStatus.
  void compute(ComputeGraph* graph);

 private:
  const Library& ggml_;
  Device* device_;
  std::unique_ptr<Queue, void (*)(Queue*)> queue_;
};

}  // namespace test_ops::ggml
