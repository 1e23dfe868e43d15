#pragma once

#include "cuda/shared_with_cpu/unpack.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {

/// A warp quantizes one chunk of activations, a value to a lane.
struct QuantizedLane {
  int8_t code;
  float step;
  /// The unrounded sum of this lane's half.
  float half_sum;

  __device__ explicit QuantizedLane(float x)
      : step(warp_reduce(fabsf(x), Larger{}) / 127), half_sum(warp_reduce<16>(x, Add{})) {
    code = static_cast<int8_t>(step == 0 ? 0 : __float2int_rn(x / step));
  }
};

__device__ inline float lane_activation(const MulMatCall& call, int64_t batch, int64_t column,
                                        int64_t chunk) {
  const int64_t position = chunk * chunk_size + threadIdx.x % warp_size;
  return read_float(call.activations.format,
                    call.column(batch, column) + position * call.activations.element);
}

}  // namespace test_ops::kernels
