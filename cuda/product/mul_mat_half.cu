// MUL_MAT of aligned f16 rows with a few columns of f32. Its speed is that of reading the weights.

#include "cuda/launch.hpp"
#include "cuda/product/unrounded_dot.cuh"
#include "cuda/shared_with_cpu/numbers.hpp"
#include "cuda/split_float.cuh"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

/// Volatile, so that the compiler leaves a run of loads in flight together. A warp that reads short
/// pieces of many rows must have L2 fetch ahead, or it gets only 83% of the bandwidth.
template <bool FetchesAhead>
__device__ uint4 read_once(const uint4* from) {
  uint4 piece{};
#if __CUDA_ARCH__ >= 800
  if (FetchesAhead) {
    asm volatile("ld.global.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
                 : "l"(from));
  } else {
    asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
                 : "l"(from));
  }
#else
  piece = __ldcg(from);
#endif
  return piece;
}

constexpr int half_row_threads = 128;
constexpr int half_rows = 2;
/// Of each row, by each thread at a time.
constexpr int turn_loads = 2;

/// A thread block takes two rows for one column.
__global__ void __launch_bounds__(half_row_threads)
    multiply_half_rows(MulMatCall call, unsigned row_blocks, bool accumulate) {
  const unsigned batch = blockIdx.x / row_blocks;
  const int64_t first_row = blockIdx.x % row_blocks * int64_t{half_rows};
  const auto* x = reinterpret_cast<const float4*>(call.column(batch, 0));
  const uint4* rows[half_rows];
#pragma unroll
  for (int row = 0; row < half_rows; ++row)
    rows[row] =
        reinterpret_cast<const uint4*>(call.weight_row(batch, min(first_row + row, call.m - 1)));
  const auto dot = [](uint32_t first, uint32_t second, float4 values) {
    return widen_half(first) * values.x + widen_half(first >> 16) * values.y +
           widen_half(second) * values.z + widen_half(second >> 16) * values.w;
  };
  const auto pieces = static_cast<int>(call.k / 8);
  wait_for_earlier_kernel();
  let_next_kernel_start();
  float sums[half_rows] = {};
  for (int first = threadIdx.x; first < pieces; first += turn_loads * half_row_threads) {
    uint4 w[turn_loads][half_rows];
#pragma unroll
    for (int i = 0; i < turn_loads * half_rows; ++i) {
      const int piece = first + i / half_rows * half_row_threads;
      if (piece < pieces)
        w[i / half_rows][i % half_rows] = read_once<false>(rows[i % half_rows] + piece);
    }
#pragma unroll
    for (int i = 0; i < turn_loads; ++i) {
      const int piece = first + i * half_row_threads;
      if (piece >= pieces) break;
      const float4 front = x[2 * piece];
      const float4 back = x[2 * piece + 1];
#pragma unroll
      for (int row = 0; row < half_rows; ++row)
        sums[row] += dot(w[i][row].x, w[i][row].y, front) + dot(w[i][row].z, w[i][row].w, back);
    }
  }
#pragma unroll
  for (int row = 0; row < half_rows; ++row) {
    const float sum = block_reduce<half_row_threads>(sums[row], Add{});
    float& out = call.out[batch * call.m + first_row + row];
    if (threadIdx.x == 0 && first_row + row < call.m) out = accumulate ? out + sum : sum;
  }
}

constexpr int half_tile_rows = 32;
constexpr int half_tile_warps = 16;

/// A thread block takes 32 rows for up to 8 columns, and its warps take turns along k.
__global__ void __launch_bounds__(half_tile_warps* warp_size, 1)
    multiply_half_tiles(MulMatCall call, unsigned row_blocks, bool accumulate) {
#if __CUDA_ARCH__ >= 800
  __shared__ float parts[half_tile_warps][max_vector_columns][half_tile_rows + 4];
  const unsigned batch = blockIdx.x / row_blocks;
  const int64_t first_row = blockIdx.x % row_blocks * int64_t{half_tile_rows};
  const int warp = threadIdx.x / warp_size;
  const int group = warp_lane() / 4;
  const auto* x =
      reinterpret_cast<const float4*>(call.column(batch, min(int64_t{group}, call.n - 1)));
  const uint4* rows[4];
#pragma unroll
  for (int i = 0; i < 4; ++i)
    rows[i] = reinterpret_cast<const uint4*>(
        call.weight_row(batch, min(first_row + group + 8 * i, call.m - 1)));
  const auto pieces = static_cast<int>(call.k / 8);
  wait_for_earlier_kernel();
  let_next_kernel_start();
  float sums[2][4] = {};
  for (int first = warp * 4 * turn_loads; first < pieces;
       first += half_tile_warps * 4 * turn_loads) {
    uint4 w[turn_loads][4] = {};
    float4 values[turn_loads][2] = {};
#pragma unroll
    for (int load = 0; load < turn_loads; ++load) {
      const int piece = first + 4 * load + warp_lane() % 4;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (piece < pieces) w[load][i] = read_once<true>(rows[i] + piece);
        if (piece < pieces && i < 2) values[load][i] = x[2 * piece + i];
      }
    }
#pragma unroll
    for (int load = 0; load < turn_loads; ++load) {
      const auto rounded = [](float4 v) {
        return uint2{word_of(__floats2half2_rn(v.x, v.y)), word_of(__floats2half2_rn(v.z, v.w))};
      };
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const uint4& upper = w[load][2 * i];
        const uint4& lower = w[load][2 * i + 1];
        multiply_halves(sums[i], {upper.x, lower.x, upper.y, lower.y}, rounded(values[load][0]));
        multiply_halves(sums[i], {upper.z, lower.z, upper.w, lower.w}, rounded(values[load][1]));
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 8; ++i)
    parts[warp][warp_lane() % 4 * 2 + i % 2][group + i / 2 * 8] = sums[i / 4][i % 4];
  __syncthreads();
  if (warp >= call.n || first_row + warp_lane() >= call.m) return;
  float sum = 0;
  for (const auto& part : parts) sum += part[warp][warp_lane()];
  if (!isfinite(sum))
    sum = unrounded_dot(call, call.weight_row(batch, first_row + warp_lane()),
                        call.column(batch, warp));
  float& out = call.out[(batch * call.n + warp) * call.m + first_row + warp_lane()];
  out = accumulate ? out + sum : sum;
#else
  // The planner looks at what was compiled, and never comes here.
  __trap();
#endif
}

template <typename Kernel>
void start_row_blocks(Device& device, Kernel kernel, int threads, int rows, const MulMatCall& call,
                      bool accumulate) {
  const auto row_blocks = static_cast<unsigned>(tiles_of(call.m, rows));
  start_early(device, kernel, static_cast<unsigned>(row_blocks * call.all_batches()), threads, 0,
              call, row_blocks, accumulate);
}

}  // namespace

void launch_half_rows(Device& device, const MulMatCall& call, bool accumulate) {
  start_row_blocks(device, multiply_half_rows, half_row_threads, half_rows, call, accumulate);
}

void launch_half_tiles(Device& device, const MulMatCall& call, bool accumulate) {
  start_row_blocks(device, multiply_half_tiles, half_tile_warps * warp_size, half_tile_rows, call,
                   accumulate);
}

}  // namespace test_ops::kernels
