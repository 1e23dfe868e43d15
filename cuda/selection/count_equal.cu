#include "cuda/launch.hpp"
#include "cuda/selection/argmax.cuh"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

__device__ void add_to_total(unsigned long long count, int64_t* total) {
  count = block_reduce<block_threads>(count, Add{});
  if (threadIdx.x == 0) atomicAdd(reinterpret_cast<unsigned long long*>(total), count);
}

/// The tensors are 16-byte aligned.
__global__ void count_equal_integers(CountEqualCall call) {
  const int64_t quads = call.count / 4;
  unsigned long long count = 0;
#pragma unroll 4
  for (int64_t i = grid_thread(); i < quads; i += grid_threads()) {
    const int4 a = __ldg(static_cast<const int4*>(call.left) + i);
    const int4 b = __ldg(static_cast<const int4*>(call.right) + i);
    count += (a.x == b.x) + (a.y == b.y) + (a.z == b.z) + (a.w == b.w);
  }
  const int64_t tail = 4 * quads + grid_thread();
  if (tail < call.count) {
    count += static_cast<const int*>(call.left)[tail] == static_cast<const int*>(call.right)[tail];
  }
  add_to_total(count, call.out);
}

__global__ void count_equal_peaks(CountEqualCall call) {
  unsigned long long count = 0;
  for_each_warp(call.count, [&](int64_t row) {
    const int64_t left =
        warp_argmax(static_cast<const float*>(call.left) + row * call.lanes, call.lanes);
    const int64_t right =
        warp_argmax(static_cast<const float*>(call.right) + row * call.lanes, call.lanes);
    count += threadIdx.x % warp_size == 0 && left == right;
  });
  add_to_total(count, call.out);
}

}  // namespace

const char* launch(Device& device, const CountEqualCall& call) {
  check(cudaMemsetAsync(call.out, 0, sizeof *call.out, device.stream()), "clearing the count");
  const bool integers = call.lanes == 0;
  const int items_per_block = integers ? 4 * block_threads : block_threads / warp_size;
  constexpr int resident_blocks = 8;
  start(device, integers ? count_equal_integers : count_equal_peaks,
        grid_blocks(device.traits(), call.count, items_per_block, resident_blocks), block_threads,
        call);
  return integers ? "integers" : "argmax";
}

int compiled_architecture() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, count_equal_integers);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction)
    return 0;
  check(status, "loading the kernels");
  return attributes.ptxVersion;
}

}  // namespace test_ops::kernels
