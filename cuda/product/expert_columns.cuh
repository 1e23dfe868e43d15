#pragma once

#include "cuda/shared_with_cpu/mul_mat_id.hpp"
#include "cuda/split_float.cuh"
#include "cuda/threads.cuh"

// What MUL_MAT_ID does before its tiles: it sorts the columns by expert, and splits the
// activations.
namespace test_ops::kernels {

inline constexpr int expert_tile_columns = 32;
/// A low part is this much too large, so that it underflows no sooner than its high part.
inline constexpr float low_gain = 2048;

/// 256 activations of one column, scaled by its HalfRange.
struct ActivationTurn {
  /// For each chunk, the high parts and then the low ones. A piece meets one word of both halves.
  uint4 pieces[8][2][4];
  /// Of each chunk; of its two halves apart if the weights scale them apart.
  float sums[2][8];
};

/// Some of the columns that use one expert: a run of SortedColumns::columns.
struct ExpertTile {
  int expert;
  int first;
  int count;
};

struct SortedColumns {
  int* columns;
  /// Those that are not needed have no columns.
  ExpertTile* tiles;
  int most_tiles;
  /// For each source, which is a token if its slots share their activations, and else a column.
  ActivationTurn* activations;
  float* units;
  int columns_per_source;
  int turns;
  bool sums_halves;
};

/// The order within an expert may vary, and no result depends on it.
__device__ inline void sort_columns(const MulMatIdCall& call, const SortedColumns& sorted) {
  __shared__ int counts[most_sorted_experts];
  __shared__ int columns_dealt;
  __shared__ int tiles_dealt;
  const auto columns = static_cast<int>(call.columns());
  for (int expert = threadIdx.x; expert < call.experts; expert += blockDim.x) counts[expert] = 0;
  if (threadIdx.x == 0) columns_dealt = tiles_dealt = 0;
  __syncthreads();
#pragma unroll 4
  for (int column = threadIdx.x; column < columns; column += blockDim.x)
    atomicAdd(&counts[call.expert_of(column)], 1);
  __syncthreads();
  for (int expert = threadIdx.x; expert < call.experts; expert += blockDim.x) {
    const int count = counts[expert];
    const int first = counts[expert] = atomicAdd(&columns_dealt, count);
    int tile = atomicAdd(&tiles_dealt, static_cast<int>(tiles_of(count, expert_tile_columns)));
    for (int done = 0; done < count; done += expert_tile_columns)
      sorted.tiles[tile++] = {expert, first + done, min(count - done, expert_tile_columns)};
  }
  __syncthreads();
  for (int tile = tiles_dealt + threadIdx.x; tile < sorted.most_tiles; tile += blockDim.x)
    sorted.tiles[tile] = {};
#pragma unroll 4
  for (int column = threadIdx.x; column < columns; column += blockDim.x)
    sorted.columns[atomicAdd(&counts[call.expert_of(column)], 1)] = column;
}

/// The last turn is filled up with zeros.
__device__ inline void split_activations(const MulMatIdCall& call, const SortedColumns& sorted,
                                         int source) {
  const auto* x =
      reinterpret_cast<const float4*>(call.activations_of(source * sorted.columns_per_source));
  const auto fours = static_cast<int>(call.k / 4);
  float largest = 0;
#pragma unroll 4
  for (int i = threadIdx.x; i < fours; i += block_threads)
    largest = fmaxf(largest, largest_of(x[i]));
  const HalfRange range(block_reduce<block_threads>(largest, Larger{}));
  if (threadIdx.x == 0) sorted.units[source] = range.down;
  for (int i = threadIdx.x; i < sorted.turns * 64; i += block_threads) {
    float4 v = i < fours ? x[i] : float4{};
    v = {range.up * v.x, range.up * v.y, range.up * v.z, range.up * v.w};
    const SplitPair front(v.x, v.y, low_gain);
    const SplitPair back(v.z, v.w, low_gain);
    ActivationTurn& turn = sorted.activations[int64_t{source} * sorted.turns + i / 64];
    const int chunk = i / 8 % 8;
    const int half = i / 4 % 2;
    reinterpret_cast<uint2*>(&turn.pieces[chunk][0][i % 4])[half] = {front.high, back.high};
    reinterpret_cast<uint2*>(&turn.pieces[chunk][1][i % 4])[half] = {front.low, back.low};
    const float sum = warp_reduce<4>((v.x + v.y) + (v.z + v.w), Add{});
    const float other_half = __shfl_xor_sync(whole_warp, sum, 4);
    if (i % 4 == 0) turn.sums[half][chunk] = sorted.sums_halves ? sum : sum + other_half;
  }
}

}  // namespace test_ops::kernels
