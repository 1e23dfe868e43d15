#pragma once

#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>

// Tensor cores multiply f16. To keep the f32 contract on them, an f32 operand is scaled into the
// top of the f16 range, and multiplied as the sum of two f16 numbers.
namespace test_ops::kernels {

/// Powers of two: `up` brings a value of the given size to between 2^14 and 2^15.
struct HalfRange {
  float up;
  float down;

  __device__ explicit HalfRange(float largest) {
    const uint32_t exponent = min(max(__float_as_uint(largest) >> 23, 15U), 253U);
    up = __uint_as_float((268 - exponent) << 23);
    down = __uint_as_float((exponent - 14) << 23);
  }
};

__device__ inline uint32_t word_of(__half2 pair) {
  uint32_t word = 0;
  memcpy(&word, &pair, sizeof word);
  return word;
}

__device__ inline __half2 pair_of(uint32_t word) {
  __half2 pair;
  memcpy(&pair, &word, sizeof word);
  return pair;
}

/// Two values rounded to f16, and what the rounding left out, times `gain`.
struct SplitPair {
  uint32_t high;
  uint32_t low;

  __device__ SplitPair(float a, float b, float gain = 1) {
    const __half2 rounded = __floats2half2_rn(a, b);
    high = word_of(rounded);
    low = word_of(
        __floats2half2_rn((a - __low2float(rounded)) * gain, (b - __high2float(rounded)) * gain));
  }
};

__device__ inline float largest_of(float4 four) {
  return fmaxf(fmaxf(fabsf(four.x), fabsf(four.y)), fmaxf(fabsf(four.z), fabsf(four.w)));
}

#if __CUDA_ARCH__ >= 800
/// sums += 16 rows of 16 f16 values times 8 columns. The hardware truncates as it adds, so a long
/// sum that must keep the f32 contract is added up outside.
__device__ inline void multiply_halves(float (&sums)[4], uint4 rows, uint2 column) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, "
      "%9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(column.x), "r"(column.y));
}
#endif

}  // namespace test_ops::kernels
