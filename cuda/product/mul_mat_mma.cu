// MUL_MAT on 8-bit tensor cores. A thread block takes 16 rows and 8 columns. It streams the packed
// rows through shared memory, and its warps take turns along k.

#include "cuda/launch.hpp"
#include "cuda/piece_copy.cuh"
#include "cuda/product/column_tiles.cuh"

namespace test_ops::kernels {
namespace {

constexpr int warps = 8;
constexpr int stage_chunks = warps * turn_chunks;

struct Tiling {
  int64_t row_tiles;
  int64_t column_tiles;
  int64_t chunks;
  const uint8_t* weights_end;
};

/// The shared memory for a format. Rows are copied in aligned pieces of 16 bytes, so each keeps its
/// misalignment; an odd number of pieces between rows spreads them over the banks.
template <Format F>
struct Staging {
  static constexpr int row_bytes = warps * turn_bytes<F>;
  static constexpr int pitch = ((row_bytes + 30) / 16 | 1) * 16;
  static constexpr int stage_bytes = tile_rows * pitch;
  /// As many as fit in the 99 KiB that every GPU with these tensor cores allows.
  static constexpr int stages = 4 * stage_bytes <= 96 << 10   ? 4
                                : 3 * stage_bytes <= 96 << 10 ? 3
                                                              : 2;
  static constexpr int bytes = stages * stage_bytes;
};

#if __CUDA_ARCH__ >= 800

__device__ int misalignment(const uint8_t* address) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(address) % 16);
}

/// A warp starts to copy the pieces that hold `bytes` bytes, and reads nothing past `end`.
__device__ void start_row_copy(uint8_t* to, const uint8_t* from, int bytes, const uint8_t* end) {
  const int lane = threadIdx.x % warp_size;
  bytes += misalignment(from);
  from -= misalignment(from);
  if (from + (bytes + 15) / 16 * 16 > end) {
    const int ragged = bytes % 16;
    bytes -= ragged;
    if (lane < ragged) to[bytes + lane] = from[bytes + lane];
  }
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  for (int at = lane * 16; at < bytes; at += warp_size * 16)
    start_piece_copy(address + at, from + at);
}

/// Adds the warps' parts, and stores the outputs that exist.
__device__ void store_tile(const MulMatCall& call, float* first, int rows, int columns,
                           const float (&out)[4], float* scratch, bool accumulate) {
  __syncthreads();
  for (int i = 0; i < 4; ++i) {
    const int row = threadIdx.x % warp_size / 4 + i / 2 * 8;
    const int column = threadIdx.x % 4 * 2 + i % 2;
    scratch[(threadIdx.x / warp_size * tile_columns + column) * tile_rows + row] = out[i];
  }
  __syncthreads();
  const int row = threadIdx.x % tile_rows;
  const int column = threadIdx.x / tile_rows;
  if (row < rows && column < columns) {
    float sum = 0;
    for (int warp = 0; warp < warps; ++warp)
      sum += scratch[warp * tile_columns * tile_rows + threadIdx.x];
    float& result = first[column * call.m + row];
    result = accumulate ? result + sum : sum;
  }
  __syncthreads();
}

template <Format F>
__device__ void multiply_tile(const MulMatCall& call, const Tiling& tiling, const ColumnTile* tiles,
                              int64_t index, uint8_t* shared, bool accumulate) {
  using Stage = Staging<F>;
  const int warp = threadIdx.x / warp_size;
  int64_t batch = index;
  const int64_t column_tile = take_digit(batch, tiling.column_tiles);
  const int64_t first_row = take_digit(batch, tiling.row_tiles) * tile_rows;
  const auto rows = static_cast<int>(min(call.m - first_row, int64_t{tile_rows}));
  const auto columns =
      static_cast<int>(min(call.n - column_tile * tile_columns, int64_t{tile_columns}));
  const uint8_t* weights = call.weight_row(batch, first_row);
  // Rows past the last repeat it, and are not stored.
  const auto row_at = [&](int row, int64_t stage) {
    return weights + min(row, rows - 1) * call.weights.row + stage * Stage::row_bytes;
  };
  const auto staged = [&](int row, int64_t stage) {
    return shared + static_cast<int>(stage) % Stage::stages * Stage::stage_bytes +
           row * Stage::pitch;
  };
  const auto start_copy = [&](int64_t stage) {
    const int64_t bytes =
        min(call.weight_row_bytes - stage * Stage::row_bytes, int64_t{Stage::row_bytes});
    for (int row = warp; row < tile_rows && bytes > 0; row += warps)
      start_row_copy(staged(row, stage), row_at(row, stage), static_cast<int>(bytes),
                     tiling.weights_end);
    asm volatile("cp.async.commit_group;" ::: "memory");
  };

  for (int stage = 0; stage < Stage::stages - 1; ++stage) start_copy(stage);
  // The weights are on their way while the activations are still being quantized.
  wait_for_earlier_kernel();
  let_next_kernel_start();
  const ColumnTile* column_chunks =
      tiles + (batch * tiling.column_tiles + column_tile) * tiling.chunks;
  // Each chunk of the columns is read a turn ahead, into the registers of the one just used.
  LaneColumns x[turn_chunks];
  const auto read_ahead = [&](int i, int64_t chunk) {
    x[i].read<F>(column_chunks + chunk, chunk < tiling.chunks ? columns : 0);
  };
#pragma unroll
  for (int i = 0; i < turn_chunks; ++i) read_ahead(i, warp * turn_chunks + i);
  float out[4] = {};
  for (int64_t stage = 0; stage * stage_chunks < tiling.chunks; ++stage) {
    const int64_t first_chunk = stage * stage_chunks + warp * turn_chunks;
    const auto count = static_cast<int>(min(tiling.chunks - first_chunk, int64_t{turn_chunks}));

    asm volatile("cp.async.wait_group %0;" ::"n"(Stage::stages - 2) : "memory");
    __syncthreads();
    start_copy(stage + Stage::stages - 1);
    const auto turn_of = [&](int row) {
      return staged(row, stage) + misalignment(row_at(row, stage)) + warp * turn_bytes<F>;
    };
    const uint8_t* upper = turn_of(threadIdx.x % warp_size / 4);
    const uint8_t* lower = turn_of(threadIdx.x % warp_size / 4 + 8);
    if (count == turn_chunks) {
#pragma unroll
      for (uint32_t i = 0; i < turn_chunks; ++i) {
        multiply_chunk<F>({{upper, i}, {lower, i}}, x[i], out);
        read_ahead(i, first_chunk + stage_chunks + i);
      }
    } else if constexpr (Packed<F>::chunks < turn_chunks) {
#pragma unroll
      for (uint32_t i = 0; i < turn_chunks - 1; ++i) {
        if (static_cast<int>(i) < count) multiply_chunk<F>({{upper, i}, {lower, i}}, x[i], out);
      }
    }
  }
  store_tile(call, call.out + (batch * call.n + column_tile * tile_columns) * call.m + first_row,
             rows, columns, out, reinterpret_cast<float*>(shared), accumulate);
}

#endif

template <Format F>
__global__ void __launch_bounds__(warps* warp_size, 2)
    multiply_tiles(MulMatCall call, Tiling tiling, const ColumnTile* tiles, bool accumulate) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ __align__(16) uint8_t shared[];
  const int64_t count = call.all_batches() * tiling.row_tiles * tiling.column_tiles;
  for (int64_t index = blockIdx.x; index < count; index += gridDim.x)
    multiply_tile<F>(call, tiling, tiles, index, shared, accumulate);
#else
  // The planner looks at what was compiled, and never comes here.
  static_assert(tile_rows * stage_chunks > 0);
  __trap();
#endif
}

template <Format F>
void start_tiles(Device& device, const MulMatCall& call, const Tiling& tiling,
                 const ColumnTile* tiles, bool accumulate) {
  allow_shared_bytes(multiply_tiles<F>, Staging<F>::bytes);
  const unsigned blocks =
      grid_blocks(device.traits(), call.all_batches() * tiling.row_tiles * tiling.column_tiles, 1);
  start_early(device, multiply_tiles<F>, blocks, warps * warp_size, Staging<F>::bytes, call, tiling,
              tiles, accumulate);
}

}  // namespace

void launch_mma(Device& device, const MulMatCall& call, bool accumulate) {
  const Tiling tiling{tiles_of(call.m, tile_rows), tiles_of(call.n, tile_columns),
                      call.k / chunk_size, call.weights_end()};
  const ColumnTile* tiles = quantize_columns(device, call);
  with_packed_format(call.weights.format, [&](auto format) {
    start_tiles<decltype(format)::value>(device, call, tiling, tiles, accumulate);
  });
}

}  // namespace test_ops::kernels
