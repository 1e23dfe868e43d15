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

/// The same on eight counters at once.
__attribute__((target("avx512f"))) void philox_blocks_avx512(std::array<uint32_t, 4> counter,
                                                             std::array<uint32_t, 2> key,
                                                             uint32_t* words) {
  // Four independent runs hide the time of a product.
  constexpr int runs = 4;
  __m512i a[runs], b[runs], c[runs], d[runs];
  for (int run = 0; run < runs; ++run) {
    a[run] = _mm512_set1_epi64(counter[0] + 8 * run) + _mm512_set_epi64(7, 3, 6, 2, 5, 1, 4, 0);
    b[run] = _mm512_set1_epi64(counter[1]);
    c[run] = _mm512_set1_epi64(counter[2]);
    d[run] = _mm512_set1_epi64(counter[3]);
  }
  for (uint32_t round = 0; round < philox4x32_rounds; ++round) {
    for (int run = 0; run < runs; ++run) {
      const __m512i from_a =
          _mm512_maskz_mul_epu32(0xFF, a[run], _mm512_set1_epi64(PHILOX_M4x32_0));
      const __m512i from_c =
          _mm512_maskz_mul_epu32(0xFF, c[run], _mm512_set1_epi64(PHILOX_M4x32_1));
      a[run] = _mm512_maskz_srli_epi64(0xFF, from_c, 32) ^ b[run] ^
               _mm512_set1_epi64(key[0] + round * PHILOX_W32_0);
      c[run] = _mm512_maskz_srli_epi64(0xFF, from_a, 32) ^ d[run] ^
               _mm512_set1_epi64(key[1] + round * PHILOX_W32_1);
      b[run] = from_c;
      d[run] = from_a;
    }
  }
  for (int run = 0; run < runs; ++run) {
    const __m512i front = _mm512_mask_shuffle_epi32(a[run], 0xAAAA, b[run], _MM_PERM_CCAA);
    const __m512i back = _mm512_mask_shuffle_epi32(c[run], 0xAAAA, d[run], _MM_PERM_CCAA);
    _mm512_storeu_si512(words + 32 * run, _mm512_maskz_unpacklo_epi64(0xFF, front, back));
    _mm512_storeu_si512(words + 32 * run + 16, _mm512_maskz_unpackhi_epi64(0xFF, front, back));
  }
}
#endif

}  // namespace

void philox_blocks(std::array<uint32_t, 4> counter, std::array<uint32_t, 2> key,
                   std::span<uint32_t, 128> words) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return philox_blocks_avx512(counter, key, words.data());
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
