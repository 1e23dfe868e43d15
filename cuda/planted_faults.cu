#include "cuda/planted_faults.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

__global__ void store_far_away(float* out) {
  out[int64_t{1} << 42] = 0;
}

__device__ uint64_t nanoseconds() {
  uint64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void spin(uint64_t duration) {
  const uint64_t begin = nanoseconds();
  while (nanoseconds() - begin < duration) {
  }
}

__global__ void read_last_warp(const volatile float* logits, int64_t count) {
  [[maybe_unused]] const float discarded =
      logits[(count - 1) / warp_size * warp_size + threadIdx.x];
}

__global__ void reduce_twice(const float* logits) {
  __shared__ volatile float partial[2];
  for (int pass = 0; pass < 2; ++pass) {
    if (threadIdx.x % warp_size == 0)
      partial[threadIdx.x / warp_size] = logits[0] + static_cast<float>(pass);
    __syncthreads();
    [[maybe_unused]] const float discarded = partial[0] + partial[1];
  }
}

}  // namespace

void plant_illegal_access(Device& device, const SoftMaxCall& call) {
  start(device, store_far_away, 1, 1, call.out);
}

void plant_hang(Device& device, const SoftMaxCall& /*call*/) {
  start(device, spin, 1, 1, uint64_t{20'000'000'000});
}

void plant_over_read(Device& device, const SoftMaxCall& call) {
  start(device, read_last_warp, 1, warp_size, call.logits, call.all_rows() * call.lanes);
}

void plant_race(Device& device, const SoftMaxCall& call) {
  start(device, reduce_twice, 1, 2 * warp_size, call.logits);
}

}  // namespace test_ops::kernels
