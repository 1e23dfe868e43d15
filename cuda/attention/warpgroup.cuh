#pragma once

#include <cstdint>

// The products that four warps of an sm_90a GPU compute together, 64 rows by 16 terms each. They
// run on while the warps do other things.
namespace test_ops::kernels {

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

/// A matrix in shared memory with rows of 64 f16 values. Piece p of 16 bytes in row r lies at
/// p ^ r % 8, as the copy engine's 128-byte swizzle leaves it.
__device__ inline uint64_t describe_panel(const void* start) {
  constexpr uint64_t eight_rows = 1024 / 16;
  constexpr uint64_t swizzle_128 = 1;
  return (__cvta_generic_to_shared(start) & 0x3FFFF) / 16 | eight_rows << 16 | eight_rows << 32 |
         swizzle_128 << 62;
}

__device__ inline void begin_products() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits for all but the last `Pending` commits. No use of `results` is moved before it.
template <int Pending, int Count>
__device__ void await_products(float (&results)[Count]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
#pragma unroll
  for (float& result : results) asm volatile("" : "+f"(result)::"memory");
}

#define TEST_OPS_FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define TEST_OPS_SIXTEEN(d, i) \
  TEST_OPS_FOUR(d, i), TEST_OPS_FOUR(d, i + 4), TEST_OPS_FOUR(d, i + 8), TEST_OPS_FOUR(d, i + 12)

/// The dot products of 64 rows with 128 rows.
__device__ inline void multiply_panels(float (&sums)[64], uint64_t left, uint64_t right,
                                       bool adds) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %66, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, "
      "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, "
      "%38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, "
      "%56, %57, %58, %59, %60, %61, %62, %63}, %64, %65, p, 1, 1, 0, 0; }"
      : TEST_OPS_SIXTEEN(sums, 0), TEST_OPS_SIXTEEN(sums, 16), TEST_OPS_SIXTEEN(sums, 32),
        TEST_OPS_SIXTEEN(sums, 48)
      : "l"(left), "l"(right), "r"(static_cast<int>(adds)));
}

/// Sums of 16 rows of a panel, with weights from registers.
__device__ inline void weigh_panel(float (&sums)[32], uint4 weights, uint64_t rows, bool adds) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %37, 0; wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, "
      "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, {%32, %33, %34, %35}, %36, p, "
      "1, 1, 1; }"
      : TEST_OPS_SIXTEEN(sums, 0), TEST_OPS_SIXTEEN(sums, 16)
      : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "l"(rows),
        "r"(static_cast<int>(adds)));
}

#undef TEST_OPS_SIXTEEN
#undef TEST_OPS_FOUR

#endif

}  // namespace test_ops::kernels
