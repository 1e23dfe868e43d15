#pragma once

#include <cstdint>

// A thread's own copies from global to shared memory, in aligned pieces of 16 bytes.
namespace test_ops::kernels {

#if __CUDA_ARCH__ >= 800
/// `to` is an address within shared memory.
__device__ inline void start_piece_copy(uint32_t to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

__device__ inline void start_piece_copy(void* to, const void* from) {
  start_piece_copy(static_cast<uint32_t>(__cvta_generic_to_shared(to)), from);
}
#endif

}  // namespace test_ops::kernels
