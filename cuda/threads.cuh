#pragma once

#include <utility>

#include "cuda/device.hpp"

namespace test_ops::kernels {

inline constexpr int block_threads = 256;
inline constexpr unsigned whole_warp = 0xFFFFFFFFU;

struct Add {
  template <typename Value>
  __device__ Value operator()(Value a, Value b) const {
    return a + b;
  }
};

struct Larger {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// Every lane gets the result for its run of `Width` lanes.
template <int Width = warp_size, typename Value, typename Combine>
__device__ Value warp_reduce(Value value, Combine combine) {
#pragma unroll
  for (int distance = Width / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(whole_warp, value, distance));
  }
  return value;
}

/// Every thread of a block of `Threads` gets the result.
template <int Threads, typename Value, typename Combine>
__device__ Value block_reduce(Value value, Combine combine) {
  value = warp_reduce(value, combine);
  if constexpr (Threads > warp_size) {
    constexpr int warps = Threads / warp_size;
    __shared__ Value partial[warps];
    if (threadIdx.x % warp_size == 0) partial[threadIdx.x / warp_size] = value;
    __syncthreads();
    value = warp_reduce<warps>(partial[threadIdx.x % warps], combine);
    // The next reduction writes the same buffer.
    __syncthreads();
  }
  return value;
}

__device__ inline int64_t grid_thread() {
  return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline int64_t grid_threads() {
  return int64_t{gridDim.x} * blockDim.x;
}

template <typename... Parameters, typename... Arguments>
void start(Device& device, void (*kernel)(Parameters...), unsigned blocks, int threads,
           Arguments&&... arguments) {
  kernel<<<blocks, threads, 0, device.stream()>>>(std::forward<Arguments>(arguments)...);
  check(cudaGetLastError(), "launching a kernel");
}

/// For a grid-stride loop that wants `threads` threads.
template <typename Kernel, typename... Arguments>
void start_over(Device& device, Kernel kernel, int64_t threads, Arguments&&... arguments) {
  start(device, kernel, grid_blocks(device.traits(), threads, block_threads), block_threads,
        std::forward<Arguments>(arguments)...);
}

}  // namespace test_ops::kernels
