#pragma once

#include "cuda/shared_with_cpu/unpack.hpp"

namespace test_ops::kernels {

template <bool Dp4a>
__device__ int dot_words(uint32_t a, uint32_t b, int sum) {
#if __CUDA_ARCH__ >= 610
  if (Dp4a) return __dp4a(static_cast<int>(a), static_cast<int>(b), sum);
#endif
  return dot_bytes(a, b, sum);
}

template <Format F, bool Dp4a>
__device__ float dot_chunk(const Chunk& weights, const ActivationBlock& x) {
  float result = 0;
  int sum = 0;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int i = 4 * half; i < 4 * half + 4; ++i)
      sum = dot_words<Dp4a>(weights.codes[i], x.codes[i], sum);
    if (half == 0 && !Packed<F>::halves_differ) continue;
    result += weights.scale[half] * x.step * static_cast<float>(sum);
    if (Packed<F>::has_offset)
      result +=
          weights.offset[half] * (Packed<F>::halves_differ ? x.sum[half] : x.sum[0] + x.sum[1]);
    sum = 0;
  }
  return result;
}

}  // namespace test_ops::kernels
