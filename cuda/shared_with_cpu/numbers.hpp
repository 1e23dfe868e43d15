#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "cuda/shared_with_cpu/operand.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

// Loads and arithmetic for the kernels, on the device and on the host. The reference has its own.
namespace test_ops::kernels {

TEST_OPS_SHARED float float_from_bits(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename Value>
TEST_OPS_SHARED Value read(const uint8_t* at) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const Value*>(at);
#else
  Value value;
  memcpy(&value, at, sizeof value);
  return value;
#endif
}

/// Four bytes from an address that is a multiple of `Alignment`.
template <int Alignment>
TEST_OPS_SHARED uint32_t read_word(const uint8_t* at) {
  if constexpr (Alignment >= 4) {
    return read<uint32_t>(at);
  } else if constexpr (Alignment == 2) {
    return read<uint16_t>(at) | static_cast<uint32_t>(read<uint16_t>(at + 2)) << 16;
  } else {
    return at[0] | at[1] << 8 | at[2] << 16 | static_cast<uint32_t>(at[3]) << 24;
  }
}

TEST_OPS_SHARED float widen_half(uint16_t bits) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(bits));
#else
  const uint32_t shifted = (bits & 0x7FFFU) << 13;
  const float size = (bits & 0x7C00U) == 0x7C00U ? float_from_bits(shifted | 0x7F800000U)
                                                 : float_from_bits(shifted) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -size : size;
#endif
}

TEST_OPS_SHARED float read_half(const uint8_t* at) {
  return widen_half(read<uint16_t>(at));
}

TEST_OPS_SHARED float read_float(Format format, const uint8_t* at) {
  if (format == Format::f32) return read<float>(at);
  if (format == Format::f16) return read_half(at);
  return float_from_bits(static_cast<uint32_t>(read<uint16_t>(at)) << 16);
}

/// To nearest, ties to even.
TEST_OPS_SHARED uint16_t narrow_to_half(float value) {
#ifdef __CUDA_ARCH__
  return __half_as_ushort(__float2half_rn(value));
#else
  const float rebased = value * 0x1p-112F;
  const auto bits = read<uint32_t>(reinterpret_cast<const uint8_t*>(&rebased));
  const uint32_t size = ((bits & 0x7FFFFFFFU) + 0xFFFU + (bits >> 13 & 1U)) >> 13;
  return (bits >> 16 & 0x8000U) | (std::isnan(value) ? 0x7E00U : size < 0x7C00U ? size : 0x7C00U);
#endif
}

/// Of f32 or f16.
TEST_OPS_SHARED void write_float(Format format, uint8_t* at, float value) {
  if (format == Format::f32) {
    *reinterpret_cast<float*>(at) = value;
  } else {
    *reinterpret_cast<uint16_t*>(at) = narrow_to_half(value);
  }
}

TEST_OPS_SHARED int signed_byte(uint32_t word, int index) {
  return static_cast<int8_t>(word >> 8 * index);
}

/// An addition to this number's bits adds an integer below 2^22 in size to its value. So a float
/// comes of one subtraction, which a GPU does faster than a conversion.
inline constexpr float integer_carrier = 0x1.8p23F;
inline constexpr uint32_t integer_carrier_bits = 0x4B400000U;

TEST_OPS_SHARED float unsigned_byte_value(uint32_t word, int index) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(__byte_perm(word, integer_carrier_bits, 0x7640 | index)) - integer_carrier;
#else
  return static_cast<float>(word >> 8 * index & 0xFFU);
#endif
}

TEST_OPS_SHARED float signed_byte_value(uint32_t word, int index) {
  return unsigned_byte_value(word ^ 0x80808080U, index) - 128;
}

/// sum + the dot product of two words of four signed bytes.
TEST_OPS_SHARED int dot_bytes(uint32_t a, uint32_t b, int sum) {
  for (int i = 0; i < 4; ++i) sum += signed_byte(a, i) * signed_byte(b, i);
  return sum;
}

}  // namespace test_ops::kernels
