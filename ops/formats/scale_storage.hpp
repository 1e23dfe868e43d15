#pragma once

#include <algorithm>
#include <cmath>

#include "ops/formats/block_format.hpp"
#include "ops/tensor/half.hpp"
#include "ops/tensor/layout.hpp"

// The ways in which block formats store their scales. Template arguments named `At` are byte
// positions in the block.
namespace test_ops::scale_storage {

inline float load_half(const std::byte* at) {
  return from_f16(load<uint16_t>(at));
}

/// Returns the value as stored.
inline float store_half(std::byte* at, float value) {
  store(at, to_f16(value));
  return load_half(at);
}

template <int At>
void make_half_exact(Stream& stream, int exponent, std::byte* block) {
  store_half(block + At, stream.sign() * power_of_two(exponent));
}

/// One f16 for the whole block.
template <int At>
ScaleStorage single() {
  return {
      [](const std::byte* block, PartScales& out) { out.scale[0] = load_half(block + At); },
      [](const PartScales& wanted, std::byte* block) { store_half(block + At, wanted.scale[0]); },
      make_half_exact<At>};
}

/// An f16 scale and an f16 offset, for codes of `Bits` bits.
template <int Bits>
ScaleStorage single_with_offset() {
  return {.load =
              [](const std::byte* block, PartScales& out) {
                out.scale[0] = load_half(block);
                out.offset[0] = load_half(block + 2);
              },
          .fit =
              [](const PartScales& wanted, std::byte* block) {
                store_half(block, wanted.scale[0]);
                store_half(block + 2, wanted.offset[0]);
              },
          .make_exact =
              [](Stream& stream, int exponent, std::byte* block) {
                make_half_exact<0>(stream, exponent, block);
                store_half(block + 2,
                           -load_half(block) * power_of_two(Bits - stream.between(0, 2)));
              },
          .stores_offsets = true};
}

/// Stores an f16 unit at `at`, and gives the integer multiples of it that come nearest to `wanted`.
inline void fit_factors(std::span<const float> wanted, int lowest, int highest, std::byte* at,
                        int* factors) {
  float largest = 0;
  for (const float value : wanted) largest = std::max(largest, std::abs(value));
  const float unit = store_half(at, largest / static_cast<float>(highest));
  for (size_t i = 0; i < wanted.size(); ++i) {
    const float factor = unit == 0 ? 0 : nearest_integer(wanted[i] / unit);
    factors[i] = std::clamp(static_cast<int>(factor), lowest, highest);
  }
}

/// An f16 times a signed factor for each part. A field holds factor + Bias; with no bias, in two's
/// complement.
template <int At, typename Fields, int Bias>
ScaleStorage signed_factors() {
  constexpr int limit = Bias == 0 ? 128 : Bias;
  return {.load =
              [](const std::byte* block, PartScales& out) {
                std::array<uint8_t, Fields::count> fields{};
                Fields::load(block, fields.data());
                const float unit = load_half(block + At);
                for (size_t i = 0; i < fields.size(); ++i) {
                  out.scale[i] = unit * static_cast<float>(static_cast<int8_t>(fields[i]) - Bias);
                }
              },
          .fit =
              [](const PartScales& wanted, std::byte* block) {
                std::array<int, Fields::count> factors{};
                fit_factors(std::span(wanted.scale).first(Fields::count), -limit, limit - 1,
                            block + At, factors.data());
                std::array<uint8_t, Fields::count> fields{};
                for (size_t i = 0; i < fields.size(); ++i) fields[i] = factors[i] + Bias;
                Fields::store(fields.data(), block);
              },
          .make_exact = make_half_exact<At>,
          .largest_factor = limit};
}

/// Two f16 units, and for each part a factor of each: one gives the scale, one the negated offset.
/// `Fields` holds all the scales' factors, then all the offsets'.
template <int At, typename Fields, int Largest>
ScaleStorage factors_with_offsets() {
  constexpr int parts = Fields::count / 2;
  return {.load =
              [](const std::byte* block, PartScales& out) {
                std::array<uint8_t, Fields::count> fields{};
                Fields::load(block, fields.data());
                const float scale_unit = load_half(block + At);
                const float offset_unit = load_half(block + At + 2);
                for (int i = 0; i < parts; ++i) {
                  out.scale[i] = scale_unit * static_cast<float>(fields[i]);
                  out.offset[i] = -(offset_unit * static_cast<float>(fields[parts + i]));
                }
              },
          .fit =
              [](const PartScales& wanted, std::byte* block) {
                std::array<float, parts> depths{};
                for (int i = 0; i < parts; ++i) depths[i] = -wanted.offset[i];
                std::array<int, Fields::count> factors{};
                fit_factors(std::span(wanted.scale).first(parts), 0, Largest, block + At,
                            factors.data());
                fit_factors(depths, 0, Largest, block + At + 2, factors.data() + parts);
                std::array<uint8_t, Fields::count> fields{};
                std::ranges::copy(factors, fields.begin());
                Fields::store(fields.data(), block);
              },
          .make_exact =
              [](Stream& stream, int exponent, std::byte* block) {
                make_half_exact<At>(stream, exponent, block);
                store_half(block + At + 2,
                           load_half(block + At) * power_of_two(stream.between(0, 2)));
              },
          .largest_factor = Largest,
          .stores_offsets = true,
          .allows_negative = false};
}

/// mxfp4: one byte, 2^(byte - 127). The levels are doubled to be integers, so the scale is halved.
inline ScaleStorage exponent_byte() {
  return {.load =
              [](const std::byte* block, PartScales& out) {
                out.scale[0] = std::ldexp(1.0F, static_cast<int>(block[0]) - 128);
              },
          .fit =
              [](const PartScales& wanted, std::byte* block) {
                // The format's own rule: 8 <= largest weight / scale < 16.
                block[0] = static_cast<std::byte>(
                    wanted.scale[0] == 0
                        ? 0
                        : (std::bit_cast<uint32_t>(wanted.scale[0] * 1.5F) >> 23) + 1);
              },
          .make_exact = [](Stream& /*stream*/, int exponent,
                           std::byte* block) { block[0] = static_cast<std::byte>(exponent + 128); },
          .allows_negative = false};
}

/// Half of an unsigned E4M3 number, whose NaN stands for zero.
inline float halved_e4m3(int byte) {
  if (byte == 0x7F) return 0;
  const int exponent = byte >> 3 & 15;
  const int significand = (byte & 7) + (exponent == 0 ? 0 : 8);
  return static_cast<float>(significand) * power_of_two(std::max(exponent, 1) - 11);
}

/// nvfp4: one E4M3 byte for each of four parts, halved like mxfp4's.
inline ScaleStorage e4m3_bytes() {
  return {.load =
              [](const std::byte* block, PartScales& out) {
                for (int i = 0; i < 4; ++i) out.scale[i] = halved_e4m3(static_cast<int>(block[i]));
              },
          .fit =
              [](const PartScales& wanted, std::byte* block) {
                for (int i = 0; i < 4; ++i) {
                  int byte = 0;
                  for (int bit = 64; bit > 0; bit /= 2) {
                    const int next = std::min(byte + bit, 0x7E);
                    if (halved_e4m3(next) <= wanted.scale[i] * 1.0625F) byte = next;
                  }
                  block[i] = static_cast<std::byte>(byte);
                }
              },
          .make_exact =
              [](Stream& /*stream*/, int exponent, std::byte* block) {
                const auto field = static_cast<std::byte>(std::clamp(exponent + 11, 0, 14) << 3);
                for (int i = 0; i < 4; ++i) block[i] = (block[i] & std::byte{7}) | field;
              },
          .largest_factor = 15,
          .allows_negative = false};
}

}  // namespace test_ops::scale_storage
