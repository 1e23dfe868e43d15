#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace test_ops {

/// What guard bands, gaps and outputs start as: a NaN in f32, f16 and bf16 alike.
inline constexpr uint32_t poison = 0x7FF5FFF5;

/// The gaps and guard bands of a tensor that is written hold a signalling NaN of its type instead.
/// A kernel that runs past the end computes on poison, and would otherwise write the same bytes
/// back. Any arithmetic turns it into plain poison.
inline constexpr uint32_t signalling_f32 = 0x7FB5FFF5;
inline constexpr uint32_t signalling_f16 = 0x7DF5FDF5;
inline constexpr uint32_t signalling_bf16 = 0x7FB5FFB5;

/// Each byte is the one that its position has in the word.
inline void fill_with(uint32_t word, std::byte* image, int64_t begin, int64_t count) {
  const auto bytes = std::bit_cast<std::array<std::byte, sizeof word>>(word);
  for (int64_t at = begin; at < begin + count; ++at) image[at] = bytes[at % sizeof word];
}

}  // namespace test_ops
