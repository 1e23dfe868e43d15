#pragma once

#include <cmath>

#include "cuda/threads.cuh"

namespace test_ops::kernels {

/// Every lane gets the position of one maximum. For a row of -inf it is 0.
__device__ inline int64_t warp_argmax(const float* row, int64_t lanes) {
  float best = -INFINITY;
  int64_t position = 0;
  for (int64_t lane = warp_lane(); lane < lanes; lane += warp_size) {
    if (row[lane] > best) {
      best = row[lane];
      position = lane;
    }
  }
  const unsigned winners = __ballot_sync(whole_warp, best == warp_reduce(best, Larger{}));
  return __shfl_sync(whole_warp, position, __ffs(winners) - 1);
}

}  // namespace test_ops::kernels
