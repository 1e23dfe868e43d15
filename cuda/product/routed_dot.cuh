#pragma once

#include "cuda/shared_with_cpu/mul_mat_id.hpp"
#include "cuda/shared_with_cpu/unpack.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {

/// One output, in f32, for every lane of a warp.
__device__ inline float routed_dot(const MulMatIdCall& call, const Operand& weights,
                                   int64_t index) {
  const uint8_t* w = weights.at(index % call.m, call.expert_of(index / call.m), 0);
  const uint8_t* x = call.activations_of(index / call.m);
  float sum = 0;
  for (int64_t l = warp_lane(); l < call.k; l += warp_size)
    sum += read_value(weights.format, w, l) * read_value(call.activations.format, x, l);
  return warp_reduce(sum, Add{});
}

}  // namespace test_ops::kernels
