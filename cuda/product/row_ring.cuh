#pragma once

#include "cuda/bulk_copy.cuh"
#include "cuda/shared_with_cpu/mul_mat.hpp"
#include "cuda/shared_with_cpu/unpack.hpp"
#include "cuda/threads.cuh"

// A thread block's 32 rows of packed weights, which the copy engine of sm_90 streams through shared
// memory.
namespace test_ops::kernels {

inline constexpr int ring_rows = warp_size;
inline constexpr int stage_turns = 8;
/// A warp for each turn of a stage, and one that feeds the ring.
inline constexpr int ring_threads = (stage_turns + 1) * warp_size;

/// The rows of this thread block.
struct RowTile {
  unsigned batch;
  int64_t first_row;
  int rows;
  int turns;

  __device__ explicit RowTile(const MulMatCall& call) {
    const unsigned tiles = (static_cast<unsigned>(call.m) + ring_rows - 1) / ring_rows;
    batch = blockIdx.x / tiles;
    first_row = blockIdx.x % tiles * ring_rows;
    rows = static_cast<int>(min(call.m - first_row, int64_t{ring_rows}));
    turns = static_cast<int>(call.k / stream_turn);
  }
};

/// Rows are copied in aligned pieces of 16 bytes, and an odd number of pieces between them avoids
/// bank conflicts. A round is the time for which a stage holds its turns.
template <Format F>
struct RowRing {
  static constexpr int row_bytes = stage_turns * turn_bytes<F>;
  static constexpr int pitch = (row_bytes / 16 + 1) | 1;
  static_assert(row_bytes % 16 == 0);
  /// The rest of the shared memory is the kernel's own.
  static constexpr int stages = (stream_shared_bytes - (12 << 10)) / (16 * pitch * ring_rows);

  uint4 pieces[stages][ring_rows * pitch];
  CopyBarrier filled[stages];
  CopyBarrier emptied[stages];

#if __CUDA_ARCH__ >= 900
  /// For the whole block.
  __device__ void start(int reading_threads) {
    if (threadIdx.x < stages) {
      filled[threadIdx.x].start(1);
      emptied[threadIdx.x].start(reading_threads);
    }
    __syncthreads();
  }

  /// For one warp, which has each stage filled as soon as the readers have emptied it.
  __device__ void feed(const MulMatCall& call, const RowTile& tile) {
    const int lane = warp_lane();
    const uint8_t* row = call.weight_row(tile.batch, tile.first_row + lane);
    for (int round = 0; round * stage_turns < tile.turns; ++round) {
      const int stage = round % stages;
      const int start = round * row_bytes;
      const int bytes = min(tile.turns * turn_bytes<F> - start, row_bytes);
      if (round >= stages) emptied[stage].wait_for_phase(round / stages - 1);
      if (lane == 0) filled[stage].arrive_and_expect(bytes * tile.rows);
      __syncwarp();
      if (lane < tile.rows)
        filled[stage].start_copy(&pieces[stage][lane * pitch], row + start, bytes);
    }
  }

  /// Waits for the round's first row. The others follow at `pitch`.
  __device__ const uint4* take(int round) {
    filled[round % stages].wait_for_phase(round / stages);
    return pieces[round % stages];
  }

  __device__ void release(int round) {
    emptied[round % stages].arrive();
  }
#endif
};

/// Starts a thread block for each RowTile. `Shared` is the kernel's shared memory, with its ring.
template <typename Shared, typename Kernel, typename... Arguments>
void start_on_row_tiles(Device& device, Kernel kernel, const MulMatCall& call,
                        Arguments... arguments) {
  static_assert(sizeof(Shared) <= stream_shared_bytes);
  allow_shared_bytes(kernel, sizeof(Shared));
  const auto blocks = static_cast<unsigned>(call.all_batches() * tiles_of(call.m, ring_rows));
  start_early(device, kernel, blocks, ring_threads, sizeof(Shared), call, arguments...);
}

}  // namespace test_ops::kernels
