#pragma once

#include "cuda/shared_with_cpu/packed_bytes.hpp"

// How the kernels read packed weights. A block is a run of chunks of 32 weights, a chunk has two
// halves, and a half has four words of four signed codes: weight = scale * code + offset.
namespace test_ops::kernels {

inline constexpr int chunk_size = 32;

struct Scaling {
  float scale;
  float offset = 0;
};

/// Each format adds `codes(block, chunk, half, word)` and `scaling(block, chunk, half)`.
template <int Chunks, int Bytes, bool HasOffset = false, bool HalvesDiffer = false>
struct BlockOf {
  static constexpr int chunks = Chunks;
  static constexpr int bytes = Bytes;
  static constexpr bool has_offset = HasOffset;
  static constexpr bool halves_differ = HalvesDiffer;
};

/// For the formats with one f16 scale, at byte `At`.
template <int Chunks, int Bytes, int At>
struct SingleScale : BlockOf<Chunks, Bytes> {
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int /*chunk*/, int /*half*/) {
    return {read_half(block + At)};
  }
};

/// q4_0, q4_1, q5_0 and q5_1: a scale, perhaps an offset, perhaps the fifth bits, then nibbles.
template <int Bits, bool StoresOffset>
struct NibbleBlock : BlockOf<1, (StoresOffset ? 4 : 2) + 4 * Bits, true> {
  static constexpr int header = StoresOffset ? 4 : 2;

  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int /*chunk*/, int half, int word) {
    const uint32_t low =
        read_fields<header>(block + header + 4 * (Bits - 4) + 4 * word, 4 * half, 15);
    return Bits == 4
               ? low
               : low | spread_bits(read<uint16_t>(block + header + 2 * half) >> 4 * word) << 4;
  }
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int /*chunk*/, int /*half*/) {
    const float scale = read_half(block);
    return {scale,
            StoresOffset ? read_half(block + 2) : -static_cast<float>(1 << (Bits - 1)) * scale};
  }
};

/// q4_K and q5_K.
template <int Bits>
struct SixBitScaleBlock : BlockOf<8, 16 + 32 * Bits, true> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    const uint8_t* lane = block + 16 + 16 * half + 4 * word;
    const uint32_t low = read_fields<4>(lane + 32 * (Bits - 4) + chunk / 2 * 32, chunk % 2 * 4, 15);
    return Bits == 4 ? low : low | read_fields<4>(lane, chunk, 1) << 4;
  }
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int chunk, int /*half*/) {
    return {read_half(block) * factor(block, chunk, 0),
            -read_half(block + 2) * factor(block, chunk, 1)};
  }

 private:
  TEST_OPS_SHARED static float factor(const uint8_t* block, int chunk, int which) {
    const uint8_t* shared = block + 4 + 4 * which;
    const uint32_t four =
        chunk < 4 ? read_fields<4>(shared, 0, 63)
                  : read_fields<4>(block + 12, 4 * which, 15) | read_fields<4>(shared, 2, 48);
    return unsigned_byte_value(four, chunk % 4);
  }
};

/// The 2-bit plane of the K and ternary formats.
template <int Alignment>
TEST_OPS_SHARED uint32_t read_pairs(const uint8_t* plane, int chunk, int half, int word) {
  return read_fields<Alignment>(plane + chunk / 4 * 32 + 16 * half + 4 * word, chunk % 4 * 2, 3);
}

template <Format F>
struct Packed;

template <>
struct Packed<Format::q4_0> : NibbleBlock<4, false> {};
template <>
struct Packed<Format::q4_1> : NibbleBlock<4, true> {};
template <>
struct Packed<Format::q5_0> : NibbleBlock<5, false> {};
template <>
struct Packed<Format::q5_1> : NibbleBlock<5, true> {};
template <>
struct Packed<Format::q4_K> : SixBitScaleBlock<4> {};
template <>
struct Packed<Format::q5_K> : SixBitScaleBlock<5> {};

template <>
struct Packed<Format::q8_0> : SingleScale<1, 34, 0> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int /*chunk*/, int half, int word) {
    return read_word<2>(block + 2 + 16 * half + 4 * word);
  }
};

template <>
struct Packed<Format::q2_K> : BlockOf<8, 84, true, true> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    return read_pairs<4>(block + 16, chunk, half, word);
  }
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int chunk, int half) {
    const int factors = block[2 * chunk + half];
    return {read_half(block + 80) * static_cast<float>(factors & 15),
            -read_half(block + 82) * static_cast<float>(factors >> 4)};
  }
};

template <>
struct Packed<Format::q3_K> : BlockOf<8, 110, false, true> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    const uint32_t high = read_fields<2>(block + 16 * half + 4 * word, chunk, 1);
    return subtract_each(read_pairs<2>(block + 32, chunk, half, word) | high << 2, 4);
  }
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int chunk, int half) {
    const int part = 2 * chunk + half;
    const int low = block[96 + part % 8] >> part / 8 * 4 & 15;
    const int high = block[104 + part % 4] >> part / 4 * 2 & 3;
    return {read_half(block + 108) * static_cast<float>(low + 16 * high - 32)};
  }
};

template <>
struct Packed<Format::q6_K> : BlockOf<8, 210, false, true> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    const uint32_t low = read_fields<2>(
        block + chunk / 4 * 64 + chunk % 2 * 32 + 16 * half + 4 * word, chunk % 4 / 2 * 4, 15);
    // At the top of its byte, a code loses its offset of 32 by one flipped bit, and is 4 times too
    // large.
    return (low << 2 | read_pairs<2>(block + 128, chunk, half, word) << 6) ^ 0x80 * each_byte;
  }
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int chunk, int half) {
    return {read_half(block + 208) / 4 *
            signed_byte_value(read<uint16_t>(block + 192 + 2 * chunk), half)};
  }
};

template <>
struct Packed<Format::iq4_nl> : SingleScale<1, 18, 0> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int /*chunk*/, int half, int word) {
    return look_up_nonlinear(read_fields<2>(block + 2 + 4 * word, 4 * half, 15));
  }
};

template <>
struct Packed<Format::iq4_xs> : BlockOf<8, 136> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    return look_up_nonlinear(read_fields<4>(block + 8 + 16 * chunk + 4 * word, 4 * half, 15));
  }
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int chunk, int /*half*/) {
    const auto low = static_cast<int>(read_word<4>(block + 4) >> 4 * chunk & 15U);
    const int high = read<uint16_t>(block + 2) >> 2 * chunk & 3;
    return {read_half(block) * static_cast<float>(low + 16 * high - 32)};
  }
};

template <>
struct Packed<Format::mxfp4> : BlockOf<1, 17> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int /*chunk*/, int half, int word) {
    return look_up_e2m1(read_fields<1>(block + 1 + 4 * word, 4 * half, 15));
  }
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int /*chunk*/, int /*half*/) {
    const uint32_t exponent = block[0];
    return {float_from_bits(exponent < 2 ? 1U << (21 + exponent) : (exponent - 1) << 23)};
  }
};

template <>
struct Packed<Format::nvfp4> : BlockOf<2, 36, false, true> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    return look_up_e2m1(
        read_fields<4>(block + 4 + 16 * chunk + 8 * half + word % 2 * 4, word / 2 * 4, 15));
  }
  TEST_OPS_SHARED static Scaling scaling(const uint8_t* block, int chunk, int half) {
    // Shifted into an f16, an E4M3 number is 2^8 too small; the doubled codes make it 2^7.
    const int scale = block[2 * chunk + half];
    return {scale == 0x7F ? 0 : 128 * widen_half((scale & 0x7F) << 7)};
  }
};

template <>
struct Packed<Format::tq1_0> : SingleScale<8, 54, 52> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    const int index = 8 * chunk + 4 * half + word;
    const int start = index < 40 ? 4 * (index % 8) : index < 60 ? 32 + 4 * word : 48;
    const int digit = index < 40 ? chunk : index < 60 ? index / 4 - 10 : word;
    return subtract_each(ternary_digits(block + start, digit), 1);
  }
};

template <>
struct Packed<Format::tq2_0> : SingleScale<8, 66, 64> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    return subtract_each(read_pairs<2>(block, chunk, half, word), 1);
  }
};

template <>
struct Packed<Format::q1_0> : SingleScale<4, 18, 0> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    return subtract_each(
        2 * spread_bits(read<uint16_t>(block + 2 + 4 * chunk + 2 * half) >> 4 * word), 1);
  }
};

template <>
struct Packed<Format::q2_0> : SingleScale<2, 18, 0> {
  TEST_OPS_SHARED static uint32_t codes(const uint8_t* block, int chunk, int half, int word) {
    const uint32_t pairs = block[2 + 8 * chunk + 4 * half + word];
    return subtract_each((pairs | pairs << 6 | pairs << 12 | pairs << 18) & 3 * each_byte, 1);
  }
};

}  // namespace test_ops::kernels
