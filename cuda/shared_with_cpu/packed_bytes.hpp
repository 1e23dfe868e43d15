#pragma once

#include "cuda/shared_with_cpu/numbers.hpp"

// Arithmetic on four bytes in a word.
namespace test_ops::kernels {

inline constexpr uint32_t each_byte = 0x01010101U;

/// A field of each of the four bytes at `at`.
template <int Alignment>
TEST_OPS_SHARED uint32_t read_fields(const uint8_t* at, int shift, uint32_t mask) {
  return read_word<Alignment>(at) >> shift & mask * each_byte;
}

/// Subtracts from each of four bytes below 128, with no borrow between them.
TEST_OPS_SHARED uint32_t subtract_each(uint32_t bytes, uint32_t amount) {
  return ((bytes | 0x80 * each_byte) - amount * each_byte) ^ 0x80 * each_byte;
}

/// Moves four bits to the lowest bits of four bytes.
TEST_OPS_SHARED uint32_t spread_bits(uint32_t bits) {
  return (bits & 15U) * 0x00204081U & each_byte;
}

/// Looks up each of four bytes below 16 in a table of 16 bytes.
TEST_OPS_SHARED uint32_t look_up(uint32_t indices, uint64_t low, uint64_t high) {
  uint32_t result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const uint32_t index = indices >> shift;
    result |= static_cast<uint32_t>(((index & 8U) != 0 ? high : low) >> 8 * (index & 7U) & 0xFFU)
              << shift;
  }
  return result;
}

TEST_OPS_SHARED uint32_t look_up_nonlinear(uint32_t indices) {
  return look_up(indices, 0xF6EADDCFBFAD9881ULL, 0x7159453526190D01ULL);
}

/// Doubled, to be integers.
TEST_OPS_SHARED uint32_t look_up_e2m1(uint32_t indices) {
  return look_up(indices, 0x0C08060403020100ULL, 0xF4F8FAFCFDFEFF00ULL);
}

/// Digit `digit` of four base-3 fractions.
TEST_OPS_SHARED uint32_t ternary_digits(const uint8_t* bytes, int digit) {
  const auto power = static_cast<uint32_t>(0x511B090301ULL >> 8 * digit & 0xFFU);
  uint32_t word = 0;
  for (int i = 0; i < 4; ++i) word |= (bytes[i] * power & 0xFFU) * 3 >> 8 << 8 * i;
  return word;
}

}  // namespace test_ops::kernels
