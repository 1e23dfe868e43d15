#include "seeds/philox.hpp"

#include <Random123/philox.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace test_ops {
namespace {

#ifdef __x86_64__
/// Random123's rounds on four counters at once, each word in the low half of a 64-bit lane.
/// Drawing inputs is a fifth of a run without it.
__attribute__((target("avx2"))) void philox_blocks_avx2(std::array<uint32_t, 4> counter,
                                                        std::array<uint32_t, 2> key,
                                                        uint32_t* words) {
  for (int first = 0; first < 32; first += 4) {
    __m256i a = _mm256_set1_epi64x(counter[0] + first) + _mm256_set_epi64x(3, 1, 2, 0);
    __m256i b = _mm256_set1_epi64x(counter[1]);
    __m256i c = _mm256_set1_epi64x(counter[2]);
    __m256i d = _mm256_set1_epi64x(counter[3]);
    for (uint32_t round = 0; round < philox4x32_rounds; ++round) {
      const __m256i from_a = _mm256_mul_epu32(a, _mm256_set1_epi64x(PHILOX_M4x32_0));
      const __m256i from_c = _mm256_mul_epu32(c, _mm256_set1_epi64x(PHILOX_M4x32_1));
      a = _mm256_srli_epi64(from_c, 32) ^ b ^ _mm256_set1_epi64x(key[0] + round * PHILOX_W32_0);
      c = _mm256_srli_epi64(from_a, 32) ^ d ^ _mm256_set1_epi64x(key[1] + round * PHILOX_W32_1);
      b = from_c;
      d = from_a;
    }
    const __m256i front = _mm256_blend_epi32(a, _mm256_slli_epi64(b, 32), 0xAA);
    const __m256i back = _mm256_blend_epi32(c, _mm256_slli_epi64(d, 32), 0xAA);
    auto* out = reinterpret_cast<__m256i*>(words + 4 * first);
    _mm256_storeu_si256(out, _mm256_unpacklo_epi64(front, back));
    _mm256_storeu_si256(out + 1, _mm256_unpackhi_epi64(front, back));
  }
}
#endif

}  // namespace

void philox_blocks(std::array<uint32_t, 4> counter, std::array<uint32_t, 2> key,
                   std::span<uint32_t, 128> words) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return philox_blocks_avx2(counter, key, words.data());
#endif
  for (uint32_t i = 0; i < 32; ++i) {
    const philox4x32_ctr_t block =
        philox4x32_R(philox4x32_rounds, {{counter[0] + i, counter[1], counter[2], counter[3]}},
                     {{key[0], key[1]}});
    for (size_t j = 0; j < 4; ++j) words[4 * i + j] = block.v[j];
  }
}

}  // namespace test_ops
