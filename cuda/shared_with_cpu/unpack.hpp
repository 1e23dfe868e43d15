#pragma once

#include <type_traits>

#include "cuda/shared_with_cpu/packed_formats.hpp"

namespace test_ops::kernels {

/// 32 weights: weight = scale * code + offset, with one scale and offset for each half.
struct Chunk {
  uint32_t codes[8];
  float scale[2];
  float offset[2];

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
  float padding;
};

/// A warp's turn along a row is 256 weights, which are whole blocks in every format.
inline constexpr int turn_chunks = 8;
template <Format F>
inline constexpr int turn_bytes = (turn_chunks / Packed<F>::chunks) * Packed<F>::bytes;

/// One chunk of a row of packed weights.
template <Format F>
struct PackedChunk {
  const uint8_t* block;
  int chunk;

  TEST_OPS_SHARED PackedChunk(const uint8_t* row, uint32_t index)
      : block(row + size_t{index / Packed<F>::chunks} * Packed<F>::bytes),
        chunk(static_cast<int>(index % Packed<F>::chunks)) {}

  TEST_OPS_SHARED uint32_t codes(int half, int word) const {
    return Packed<F>::codes(block, chunk, half, word);
  }
  TEST_OPS_SHARED Scaling scaling(int half) const { return Packed<F>::scaling(block, chunk, half); }
};

template <Format F>
TEST_OPS_SHARED Chunk unpack(const uint8_t* row, uint32_t index) {
  const PackedChunk<F> packed(row, index);
  Chunk chunk{};
  for (int half = 0; half < 2; ++half) {
    for (int word = 0; word < 4; ++word) chunk.codes[4 * half + word] = packed.codes(half, word);
    const Scaling scaling = packed.scaling(half);
    chunk.scale[half] = scaling.scale;
    chunk.offset[half] = scaling.offset;
  }
  return chunk;
}

/// One value of a row of any format, for the kernels that care more for plainness than for speed.
template <Format F = Format::q4_0>
TEST_OPS_SHARED float read_value(Format format, const uint8_t* row, int64_t index) {
  if (!is_quantized(format))
    return read_float(format, row + index * (format == Format::f32 ? 4 : 2));
  if constexpr (F != Format::q2_0) {
    if (format != F)
      return read_value<static_cast<Format>(static_cast<int>(F) + 1)>(format, row, index);
  }
  const PackedChunk<F> chunk(row, static_cast<uint32_t>(index / chunk_size));
  const auto lane = static_cast<int>(index % chunk_size);
  const Scaling scaling = chunk.scaling(lane / 16);
  return scaling.scale *
             static_cast<float>(signed_byte(chunk.codes(lane / 16, lane % 16 / 4), lane % 4)) +
         scaling.offset;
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
