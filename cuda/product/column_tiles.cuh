#pragma once

#include "cuda/shared_with_cpu/mul_mat.hpp"
#include "cuda/shared_with_cpu/unpack.hpp"
#include "cuda/threads.cuh"

// Quantized activations for the 8-bit tensor cores, and their product with 16 rows of weights.
namespace test_ops::kernels {

inline constexpr int tile_rows = 16;
inline constexpr int tile_columns = 8;

/// One chunk of 8 columns, in the order in which the lanes of an mma want it.
struct alignas(32) ColumnTile {
  /// Lane 4 * column + word holds that word of each half.
  uint2 codes[warp_size];
  /// For each pair of columns: both steps, then both sums.
  float4 steps_and_sums[tile_columns / 2];
  float first_half_sums[tile_columns];
};

/// Queues the kernel that makes the tiles, in the order of batch, columns and chunk. The kernel
/// after it may read its weights at once, since all earlier work has ended before that one starts.
const ColumnTile* quantize_columns(Device& device, const MulMatCall& call);

#if __CUDA_ARCH__ >= 800

/// A lane's part of a ColumnTile. Its outputs are rows lane / 4 and 8 below that, in the pair of
/// columns lane % 4.
struct LaneColumns {
  uint2 codes{};
  float4 steps_and_sums{};
  float2 first_half_sums{};

  template <Format F>
  __device__ void read(const ColumnTile* tile, int columns) {
    const int lane = threadIdx.x % warp_size;
    if (lane / 4 < columns) codes = __ldca(&tile->codes[lane]);
    if (lane % 4 * 2 < columns) steps_and_sums = __ldca(&tile->steps_and_sums[lane % 4]);
    if (Packed<F>::has_offset && Packed<F>::halves_differ && lane % 4 * 2 < columns) {
      first_half_sums = reinterpret_cast<const float2*>(tile->first_half_sums)[lane % 4];
    }
  }
};

/// sums += 16 rows of 16 codes times 8 columns.
__device__ inline void multiply_half(uint32_t (&sums)[4], uint2 rows, uint32_t column) {
  asm("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, "
      "%2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows.x), "r"(rows.y), "r"(column));
}

/// The same for both halves of a chunk.
__device__ inline void multiply_halves(uint32_t (&sums)[4], const uint2 (&rows)[2], uint2 column) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, "
      "%9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows[0].x), "r"(rows[0].y), "r"(rows[1].x), "r"(rows[1].y), "r"(column.x),
        "r"(column.y));
}

template <Format F>
__device__ void multiply_chunk(const PackedChunk<F> (&rows)[2], const LaneColumns& x,
                               float (&out)[4]) {
  constexpr bool halves_differ = Packed<F>::halves_differ;
  const int word = threadIdx.x % 4;
  const uint2 codes[2] = {{rows[0].codes(0, word), rows[1].codes(0, word)},
                          {rows[0].codes(1, word), rows[1].codes(1, word)}};
#pragma unroll
  for (int half = 0; half < (halves_differ ? 2 : 1); ++half) {
    uint32_t sums[4] = {integer_carrier_bits, integer_carrier_bits, integer_carrier_bits,
                        integer_carrier_bits};
    if (halves_differ) {
      multiply_half(sums, codes[half], half == 0 ? x.codes.x : x.codes.y);
    } else {
      multiply_halves(sums, codes, x.codes);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Scaling scaling = rows[i / 2].scaling(half);
      const float step = i % 2 == 0 ? x.steps_and_sums.x : x.steps_and_sums.y;
      out[i] += scaling.scale * step * (__uint_as_float(sums[i]) - integer_carrier);
      if (!Packed<F>::has_offset) continue;
      const float whole = i % 2 == 0 ? x.steps_and_sums.z : x.steps_and_sums.w;
      const float first = i % 2 == 0 ? x.first_half_sums.x : x.first_half_sums.y;
      out[i] += scaling.offset * (!halves_differ ? whole : half == 0 ? first : whole - first);
    }
  }
}

#endif

}  // namespace test_ops::kernels
