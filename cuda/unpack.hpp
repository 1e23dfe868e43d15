#pragma once

#include <type_traits>

#include "cuda/numbers.hpp"

// How the kernels read packed weights: 32 at a time, four to a word.
namespace test_ops::kernels {

inline constexpr int chunk_size = 32;

/// weight = scale * code + offset, with one scale and offset for each half. Codes are signed bytes.
struct Chunk {
  uint32_t codes[8];
  float scale[2];
  float offset[2];

  TEST_OPS_SHARED void share(float chunk_scale, float chunk_offset = 0) {
    scale[0] = scale[1] = chunk_scale;
    offset[0] = offset[1] = chunk_offset;
  }

  TEST_OPS_SHARED float weight(int index) const {
    return scale[index / 16] * static_cast<float>(signed_byte(codes[index / 4], index % 4)) +
           offset[index / 16];
  }
};

/// 32 activations as 8-bit integers times `step`, and the unrounded sum of each half.
struct alignas(16) ActivationBlock {
  uint32_t codes[8];
  float step;
  float sum[2];
};

inline constexpr uint32_t each_byte = 0x01010101U;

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

TEST_OPS_SHARED void look_up_nonlinear(Chunk& chunk) {
  for (uint32_t& word : chunk.codes)
    word = look_up(word, 0xF6EADDCFBFAD9881ULL, 0x7159453526190D01ULL);
}

TEST_OPS_SHARED void look_up_e2m1(Chunk& chunk) {
  for (uint32_t& word : chunk.codes)
    word = look_up(word, 0x0C08060403020100ULL, 0xF4F8FAFCFDFEFF00ULL);
}

/// `Words` words whose low nibbles come first, then their high ones.
template <int Alignment, int Words = 4>
TEST_OPS_SHARED void split_nibbles(const uint8_t* bytes, uint32_t* codes) {
  for (int i = 0; i < Words; ++i) {
    const uint32_t word = read_word<Alignment>(bytes + 4 * i);
    codes[i] = word & 15 * each_byte;
    codes[i + Words] = word >> 4 & 15 * each_byte;
  }
}

/// Takes a field of each of 32 bytes, and adds it to the codes from bit `to`.
template <int Alignment>
TEST_OPS_SHARED void merge_layer(const uint8_t* bytes, int from, uint32_t mask, int to,
                                 Chunk& chunk) {
  for (int i = 0; i < 8; ++i) {
    chunk.codes[i] |= (read_word<Alignment>(bytes + 4 * i) >> from & mask * each_byte) << to;
  }
}

TEST_OPS_SHARED void merge_fifth_bits(uint32_t bits, Chunk& chunk) {
  for (int i = 0; i < 8; ++i) chunk.codes[i] |= spread_bits(bits >> 4 * i) << 4;
}

TEST_OPS_SHARED void centre_codes(uint32_t zero, Chunk& chunk) {
  for (uint32_t& word : chunk.codes) word = subtract_each(word, zero);
}

TEST_OPS_SHARED void read_six_bit_scales(const uint8_t* block, int index, Chunk& chunk) {
  const int shift = 8 * (index % 4);
  const uint32_t scales = read_word<4>(block + 4) >> shift;
  const uint32_t depths = read_word<4>(block + 8) >> shift;
  const uint32_t nibbles = read_word<4>(block + 12) >> shift;
  const uint32_t scale = index < 4 ? scales & 63U : (nibbles & 15U) | (scales >> 2 & 48U);
  const uint32_t depth = index < 4 ? depths & 63U : (nibbles >> 4 & 15U) | (depths >> 2 & 48U);
  chunk.share(read_half(block) * static_cast<float>(scale),
              -read_half(block + 2) * static_cast<float>(depth));
}

/// Digit `digit` of four base-3 fractions.
TEST_OPS_SHARED uint32_t ternary_digits(const uint8_t* bytes, int digit) {
  uint32_t power = 1;
  for (int i = 0; i < digit; ++i) power *= 3;
  uint32_t word = 0;
  for (int i = 0; i < 4; ++i) word |= (bytes[i] * power & 0xFFU) * 3 >> 8 << 8 * i;
  return word;
}

/// Each format gives the chunks and bytes of a block, and reads chunk `index` of one.
template <Format F>
struct Packed;

template <int Chunks, int Bytes>
struct BlockOf {
  static constexpr int chunks = Chunks;
  static constexpr int bytes = Bytes;
};

template <>
struct Packed<Format::q4_0> : BlockOf<1, 18> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int /*index*/, Chunk& chunk) {
    split_nibbles<2>(block + 2, chunk.codes);
    chunk.share(read_half(block), -8 * read_half(block));
  }
};

template <>
struct Packed<Format::q4_1> : BlockOf<1, 20> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int /*index*/, Chunk& chunk) {
    split_nibbles<4>(block + 4, chunk.codes);
    chunk.share(read_half(block), read_half(block + 2));
  }
};

template <>
struct Packed<Format::q5_0> : BlockOf<1, 22> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int /*index*/, Chunk& chunk) {
    split_nibbles<2>(block + 6, chunk.codes);
    merge_fifth_bits(read_word<2>(block + 2), chunk);
    chunk.share(read_half(block), -16 * read_half(block));
  }
};

template <>
struct Packed<Format::q5_1> : BlockOf<1, 24> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int /*index*/, Chunk& chunk) {
    split_nibbles<4>(block + 8, chunk.codes);
    merge_fifth_bits(read_word<4>(block + 4), chunk);
    chunk.share(read_half(block), read_half(block + 2));
  }
};

template <>
struct Packed<Format::q8_0> : BlockOf<1, 34> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int /*index*/, Chunk& chunk) {
    merge_layer<2>(block + 2, 0, 0xFF, 0, chunk);
    chunk.share(read_half(block));
  }
};

template <>
struct Packed<Format::q2_K> : BlockOf<8, 84> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    merge_layer<4>(block + 16 + index / 4 * 32, index % 4 * 2, 3, 0, chunk);
    for (int half = 0; half < 2; ++half) {
      const int factors = block[2 * index + half];
      chunk.scale[half] = read_half(block + 80) * static_cast<float>(factors & 15);
      chunk.offset[half] = -read_half(block + 82) * static_cast<float>(factors >> 4);
    }
  }
};

template <>
struct Packed<Format::q3_K> : BlockOf<8, 110> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    merge_layer<2>(block + 32 + index / 4 * 32, index % 4 * 2, 3, 0, chunk);
    merge_layer<2>(block, index, 1, 2, chunk);
    centre_codes(4, chunk);
    for (int half = 0; half < 2; ++half) {
      const int part = 2 * index + half;
      const int low = block[96 + part % 8] >> part / 8 * 4 & 15;
      const int high = block[104 + part % 4] >> part / 4 * 2 & 3;
      chunk.scale[half] = read_half(block + 108) * static_cast<float>(low + 16 * high - 32);
    }
  }
};

template <>
struct Packed<Format::q4_K> : BlockOf<8, 144> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    merge_layer<4>(block + 16 + index / 2 * 32, index % 2 * 4, 15, 0, chunk);
    read_six_bit_scales(block, index, chunk);
  }
};

template <>
struct Packed<Format::q5_K> : BlockOf<8, 176> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    merge_layer<4>(block + 48 + index / 2 * 32, index % 2 * 4, 15, 0, chunk);
    merge_layer<4>(block + 16, index, 1, 4, chunk);
    read_six_bit_scales(block, index, chunk);
  }
};

template <>
struct Packed<Format::q6_K> : BlockOf<8, 210> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    merge_layer<2>(block + index / 4 * 64 + index % 2 * 32, index % 4 / 2 * 4, 15, 0, chunk);
    merge_layer<2>(block + 128 + index / 4 * 32, index % 4 * 2, 3, 4, chunk);
    centre_codes(32, chunk);
    const uint32_t factors = kernels::read<uint16_t>(block + 192 + 2 * index);
    for (int half = 0; half < 2; ++half) {
      chunk.scale[half] = read_half(block + 208) * static_cast<float>(signed_byte(factors, half));
    }
  }
};

template <>
struct Packed<Format::iq4_nl> : BlockOf<1, 18> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int /*index*/, Chunk& chunk) {
    split_nibbles<2>(block + 2, chunk.codes);
    look_up_nonlinear(chunk);
    chunk.share(read_half(block));
  }
};

template <>
struct Packed<Format::iq4_xs> : BlockOf<8, 136> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    split_nibbles<4>(block + 8 + 16 * index, chunk.codes);
    look_up_nonlinear(chunk);
    const auto low = static_cast<int>(read_word<4>(block + 4) >> 4 * index & 15U);
    const int high = kernels::read<uint16_t>(block + 2) >> 2 * index & 3;
    chunk.share(read_half(block) * static_cast<float>(low + 16 * high - 32));
  }
};

template <>
struct Packed<Format::mxfp4> : BlockOf<1, 17> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int /*index*/, Chunk& chunk) {
    split_nibbles<1>(block + 1, chunk.codes);
    look_up_e2m1(chunk);
    const uint32_t exponent = block[0];
    chunk.share(float_from_bits(exponent < 2 ? 1U << (21 + exponent) : (exponent - 1) << 23));
  }
};

template <>
struct Packed<Format::nvfp4> : BlockOf<2, 36> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    for (int half = 0; half < 2; ++half) {
      split_nibbles<4, 2>(block + 4 + 16 * index + 8 * half, chunk.codes + 4 * half);
      // Shifted into an f16, an E4M3 number is 2^8 too small; the doubled codes make it 2^7.
      const int scale = block[2 * index + half];
      chunk.scale[half] = scale == 0x7F ? 0 : 128 * widen_half((scale & 0x7F) << 7);
    }
    look_up_e2m1(chunk);
  }
};

template <>
struct Packed<Format::tq1_0> : BlockOf<8, 54> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    for (int i = 0; i < 8; ++i) {
      const int word = 8 * index + i;
      const int start = word < 40 ? 4 * (word % 8) : word < 60 ? 32 + 4 * (word % 4) : 48;
      const int digit = word < 40 ? word / 8 : word < 60 ? word / 4 - 10 : word - 60;
      chunk.codes[i] = ternary_digits(block + start, digit);
    }
    centre_codes(1, chunk);
    chunk.share(read_half(block + 52));
  }
};

template <>
struct Packed<Format::tq2_0> : BlockOf<8, 66> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    merge_layer<2>(block + index / 4 * 32, index % 4 * 2, 3, 0, chunk);
    centre_codes(1, chunk);
    chunk.share(read_half(block + 64));
  }
};

template <>
struct Packed<Format::q1_0> : BlockOf<4, 18> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    const uint32_t signs = read_word<2>(block + 2 + 4 * index);
    for (int i = 0; i < 8; ++i) chunk.codes[i] = 2 * spread_bits(signs >> 4 * i);
    centre_codes(1, chunk);
    chunk.share(read_half(block));
  }
};

template <>
struct Packed<Format::q2_0> : BlockOf<2, 18> {
  TEST_OPS_SHARED static void read(const uint8_t* block, int index, Chunk& chunk) {
    for (int i = 0; i < 8; ++i) {
      const uint32_t pairs = block[2 + 8 * index + i];
      chunk.codes[i] = (pairs | pairs << 6 | pairs << 12 | pairs << 18) & 3 * each_byte;
    }
    centre_codes(1, chunk);
    chunk.share(read_half(block));
  }
};

template <Format F>
TEST_OPS_SHARED Chunk unpack(const uint8_t* row, uint32_t index) {
  Chunk chunk{};
  Packed<F>::read(row + size_t{index / Packed<F>::chunks} * Packed<F>::bytes,
                  static_cast<int>(index % Packed<F>::chunks), chunk);
  return chunk;
}

/// Calls `action` with a quantized format as a compile-time constant.
template <Format F = Format::q4_0, typename Action>
void with_packed_format(Format format, Action&& action) {
  if (format == F) {
    action(std::integral_constant<Format, F>{});
  } else if constexpr (F != Format::q2_0) {
    with_packed_format<static_cast<Format>(static_cast<int>(F) + 1)>(format, action);
  }
}

}  // namespace test_ops::kernels
