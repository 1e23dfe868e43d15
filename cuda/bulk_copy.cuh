#pragma once

#include <cstdint>

// The copy engine of sm_90 and its barriers. Addresses and lengths are multiples of 16 bytes.
namespace test_ops::kernels {

/// A barrier in shared memory. A phase ends when all have arrived and all expected bytes are there.
struct CopyBarrier {
  uint64_t state;

#if __CUDA_ARCH__ >= 900
  __device__ void start(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
    asm volatile("fence.proxy.async;" ::: "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  __device__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes)
                 : "memory");
  }

  __device__ void wait_for_phase(int phase) {
    for (uint32_t ended = 0; ended == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
          : "=r"(ended)
          : "r"(address()), "r"(phase % 2)
          : "memory");
    }
  }

  /// Starts a copy from global to shared memory, whose bytes this barrier counts.
  __device__ void start_copy(void* to, const void* from, int bytes) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(static_cast<uint32_t>(__cvta_generic_to_shared(to))),
        "l"(from), "r"(bytes), "r"(address())
        : "memory");
  }

  /// The same for the box at `corner` of a tensor that a CUtensorMap describes.
  __device__ void start_box_copy(void* to, const void* map, int4 corner) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, "
        "{%3, %4, %5, %6}], [%2];" ::"r"(static_cast<uint32_t>(__cvta_generic_to_shared(to))),
        "l"(map), "r"(address()), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(corner.w)
        : "memory");
  }

  __device__ uint32_t address() {
    return static_cast<uint32_t>(__cvta_generic_to_shared(&state));
  }
#endif
};

#if __CUDA_ARCH__ >= 900
__device__ inline void prefetch_to_l2(const void* from, int bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
}
#endif

}  // namespace test_ops::kernels
