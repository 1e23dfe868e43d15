#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace test_ops {

// Conversions round to nearest, ties to even. They avoid branches so that loops vectorize.

inline float from_f16(uint16_t half) {
  const uint32_t magnitude = half & 0x7FFFU;
  const uint32_t rebased = (magnitude << 13) + (magnitude >= 0x7C00 ? 224U << 23 : 112U << 23);
  const float subnormal = static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F;
  const uint32_t bits = magnitude < 0x400 ? std::bit_cast<uint32_t>(subnormal) : rebased;
  return std::bit_cast<float>(bits | (half & 0x8000U) << 16);
}

inline uint16_t to_f16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFFU;
  // At 0.5 the spacing of floats is that of f16 subnormals, so the addition does the rounding.
  const uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
  const uint32_t normal = (magnitude - (112U << 23) + 0xFFFU + (magnitude >> 13 & 1U)) >> 13;
  const uint32_t finite = magnitude < 113U << 23 ? subnormal : std::min(normal, 0x7C00U);
  return static_cast<uint16_t>((magnitude > 0x7F800000U ? 0x7E00U : finite) |
                               (bits >> 16 & 0x8000U));
}

inline float from_bf16(uint16_t half) {
  return std::bit_cast<float>(static_cast<uint32_t>(half) << 16);
}

inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const bool nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return static_cast<uint16_t>(nan ? 0x7FC0U : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
}

inline float power_of_two(int exponent) {
  return std::bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23);
}

/// The nearest integer, ties to even, for magnitudes below 2^22.
inline float nearest_integer(float value) {
  return (value + 0x1.8p23F) - 0x1.8p23F;
}

}  // namespace test_ops
