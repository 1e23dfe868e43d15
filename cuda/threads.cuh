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

__device__ inline int warp_lane() {
  return threadIdx.x % warp_size;
}

__device__ inline int64_t grid_thread() {
  return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline int64_t grid_threads() {
  return int64_t{gridDim.x} * blockDim.x;
}

/// A 64-bit division costs a hundred instructions, and the indices here seldom need one.
__device__ inline int64_t take_digit(int64_t& number, int64_t base) {
  const int64_t rest = (number | base) >> 32 == 0
                           ? static_cast<uint32_t>(number) / static_cast<uint32_t>(base)
                           : number / base;
  const int64_t digit = number - rest * base;
  number = rest;
  return digit;
}

/// Calls `action` with each index below `count`, in all the lanes of one warp.
template <typename Action>
__device__ void for_each_warp(int64_t count, Action action) {
  for (int64_t index = grid_thread() / warp_size; index < count;
       index += grid_threads() / warp_size)
    action(index);
}

template <typename... Parameters, typename... Arguments>
void start(Device& device, void (*kernel)(Parameters...), unsigned blocks, int threads,
           Arguments&&... arguments) {
  kernel<<<blocks, threads, 0, device.stream()>>>(std::forward<Arguments>(arguments)...);
  check(cudaGetLastError(), "launching a kernel");
}

template <typename Kernel>
void allow_shared_bytes(Kernel kernel, int bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "reserving shared memory");
}

/// From sm_90 on, the kernel may begin before the one ahead of it ends, and must call
/// wait_for_earlier_kernel before it touches what that one does.
template <typename Kernel, typename... Arguments>
void start_early(Device& device, Kernel kernel, unsigned blocks, unsigned threads,
                 size_t shared_bytes, Arguments&&... arguments) {
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const unsigned attributes = device.traits().overlaps_launches() ? 1 : 0;
  const cudaLaunchConfig_t config{blocks,          threads,  shared_bytes,
                                  device.stream(), &overlap, attributes};
  check(cudaLaunchKernelEx(&config, kernel, std::forward<Arguments>(arguments)...),
        "launching a kernel");
}

__device__ inline void wait_for_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// For a grid-stride loop that wants `threads` threads.
template <typename Kernel, typename... Arguments>
void start_over(Device& device, Kernel kernel, int64_t threads, Arguments&&... arguments) {
  start(device, kernel, grid_blocks(device.traits(), threads, block_threads), block_threads,
        std::forward<Arguments>(arguments)...);
}

}  // namespace test_ops::kernels
