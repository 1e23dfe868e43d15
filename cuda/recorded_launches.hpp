#pragma once

#include <functional>

#include "cuda/device.hpp"

namespace test_ops::kernels {

/// Launches kept as a CUDA graph, as ggml keeps its own. Small kernels are faster than the host can
/// launch them one by one.
class RecordedLaunches {
 public:
  /// `launch` must have run before, since recording cannot allocate scratch memory.
  RecordedLaunches(const Device& device, const std::function<void()>& launch);

  void replay(const Device& device) const;

 private:
  std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)> graph_{nullptr,
                                                                           cudaGraphExecDestroy};
};

}  // namespace test_ops::kernels
