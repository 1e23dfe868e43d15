// MUL_MAT for up to 8 columns, on 8-bit tensor cores. One warp of a thread block keeps the ring of
// its 32 rows filled. The others take turns along k.

#include "cuda/launch.hpp"
#include "cuda/product/column_tiles.cuh"
#include "cuda/product/row_ring.cuh"

namespace test_ops::kernels {
namespace {

template <Format F>
struct SharedMemory {
  RowRing<F> ring;
  float sums[stage_turns][tile_columns][ring_rows];
};

#if __CUDA_ARCH__ >= 900

/// A lane's part of the columns for one turn.
struct TurnColumns {
  LaneColumns chunks[turn_chunks];

  template <Format F>
  __device__ void read(const ColumnTile* tiles, int turn, int columns) {
#pragma unroll
    for (int i = 0; i < turn_chunks; ++i)
      chunks[i].read<F>(tiles + turn * turn_chunks + i, columns);
  }
};

/// The columns are read a turn ahead.
template <Format F>
__device__ void multiply_turns(int turns, const ColumnTile* tiles, int columns,
                               SharedMemory<F>& shared) {
  constexpr int pitch = 16 * RowRing<F>::pitch;
  constexpr int row_tiles = ring_rows / tile_rows;
  const int warp = threadIdx.x / warp_size;
  const int row = warp_lane() / 4;
  TurnColumns next;
  if (warp < turns) next.read<F>(tiles, warp, columns);
  float out[row_tiles][4] = {};
  for (int round = 0, turn = warp; turn < turns; ++round, turn += stage_turns) {
    const TurnColumns x = next;
    const uint8_t* first = reinterpret_cast<const uint8_t*>(shared.ring.take(round)) + row * pitch +
                           warp * turn_bytes<F>;
    if (turn + stage_turns < turns) next.read<F>(tiles, turn + stage_turns, columns);
#pragma unroll
    for (uint32_t i = 0; i < turn_chunks; ++i) {
#pragma unroll
      for (int tile = 0; tile < row_tiles; ++tile) {
        const uint8_t* upper = first + tile * tile_rows * pitch;
        multiply_chunk<F>({{upper, i}, {upper + 8 * pitch, i}}, x.chunks[i], out[tile]);
      }
    }
    shared.ring.release(round);
  }
#pragma unroll
  for (int i = 0; i < 4 * row_tiles; ++i)
    shared.sums[warp][threadIdx.x % 4 * 2 + i % 2][row + i / 2 * 8] = out[i / 4][i % 4];
}

#endif

template <Format F>
__global__ void __launch_bounds__(ring_threads, 1)
    stream_tiles(MulMatCall call, const ColumnTile* tiles, bool accumulate) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ uint4 shared_memory[];
  auto& shared = *reinterpret_cast<SharedMemory<F>*>(shared_memory);
  shared.ring.start(stage_turns * warp_size);
  const RowTile tile(call);
  const int warp = threadIdx.x / warp_size;
  if (warp == stage_turns) {
    shared.ring.feed(call, tile);
  } else {
    wait_for_earlier_kernel();
    let_next_kernel_start();
    multiply_turns<F>(tile.turns, tiles + tile.batch * (call.k / chunk_size),
                      static_cast<int>(call.n), shared);
  }
  __syncthreads();
  const int row = warp_lane();
  if (warp >= call.n || row >= tile.rows) return;
  float sum = 0;
  for (const auto& part : shared.sums) sum += part[warp][row];
  float& out = call.out[(tile.batch * call.n + warp) * call.m + tile.first_row + row];
  out = accumulate ? out + sum : sum;
#else
  // The planner looks at what was compiled, and never comes here.
  __trap();
#endif
}

}  // namespace

void launch_stream_mma(Device& device, const MulMatCall& call, bool accumulate) {
  const ColumnTile* tiles = quantize_columns(device, call);
  with_packed_format(call.weights.format, [&](auto format) {
    constexpr Format F = decltype(format)::value;
    start_on_row_tiles<SharedMemory<F>>(device, stream_tiles<F>, call, tiles, accumulate);
  });
}

}  // namespace test_ops::kernels
