#include "ops/formats/f16_codec.hpp"

#include "ops/tensor/half.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace test_ops {
namespace {

// Each converts the whole runs of 8, and returns how many values that was.
#ifdef __x86_64__
__attribute__((target("f16c"))) size_t widen_runs(const std::byte* halves,
                                                  std::span<float> values) {
  size_t i = 0;
  for (; i + 8 <= values.size(); i += 8)
    _mm256_storeu_ps(
        &values[i],
        _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves + 2 * i))));
  return i;
}

__attribute__((target("f16c"))) size_t narrow_runs(std::span<const float> values,
                                                   std::byte* halves) {
  size_t i = 0;
  for (; i + 8 <= values.size(); i += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(halves + 2 * i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(&values[i]), _MM_FROUND_TO_NEAREST_INT));
  }
  return i;
}
#endif

}  // namespace

// Every processor with AVX2 has F16C, which gives the same bits for all but NaNs.

void F16Codec::decode(const std::byte* halves, std::span<float> values) const {
  size_t i = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) i = widen_runs(halves, values);
#endif
  for (; i < values.size(); ++i) values[i] = from_f16(load<uint16_t>(halves + 2 * i));
}

void F16Codec::encode(std::span<const float> values, std::byte* halves) const {
  size_t i = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) i = narrow_runs(values, halves);
#endif
  for (; i < values.size(); ++i) store(halves + 2 * i, to_f16(values[i]));
}

}  // namespace test_ops
