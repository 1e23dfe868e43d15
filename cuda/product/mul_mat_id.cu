// MUL_MAT_ID for a few tokens, in f32: each use of an expert reads its weights.

#include "cuda/launch.hpp"
#include "cuda/product/routed_dot.cuh"

namespace test_ops::kernels {
namespace {

constexpr int routed_warps = 4;
/// They share each load of activations.
constexpr int rows_per_warp = 2;

__global__ void multiply_routed(MulMatIdCall call) {
  for_each_warp(call.m * call.columns(), [&](int64_t index) {
    const float sum = routed_dot(call, call.weights, index);
    if (warp_lane() == 0) call.out[index] = sum;
  });
}

__device__ float add_word(float sum, uint32_t codes, Scaling scaling, float4 x) {
  const float values[] = {x.x, x.y, x.z, x.w};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    // In the low bits of 2^23, a byte becomes a float several times faster than by conversion.
    const float code =
        __uint_as_float(__byte_perm(codes ^ 0x80 * each_byte, 0x4B000000, 0x7650 + i)) -
        (0x1p23F + 128);
    sum += (scaling.scale * code + scaling.offset) * values[i];
  }
  return sum;
}

/// Four lanes share a chunk, and each takes one word of both halves.
template <Format F>
__global__ void __launch_bounds__(routed_warps* warp_size, 3)
    multiply_routed_words(MulMatIdCall call, unsigned row_blocks) {
  const unsigned column = blockIdx.x / row_blocks;
  const int64_t first_row =
      (blockIdx.x % row_blocks * int64_t{routed_warps} + threadIdx.x / warp_size) * rows_per_warp;
  const auto* x = reinterpret_cast<const float4*>(call.activations_of(column));
  const auto chunks = static_cast<uint32_t>(call.k / chunk_size);
  const int word = warp_lane() % 4;
  wait_for_earlier_kernel();
  let_next_kernel_start();
  if (first_row >= call.m) return;
  const int64_t expert = call.expert_of(column);
  const uint8_t* rows[rows_per_warp];
#pragma unroll
  for (int i = 0; i < rows_per_warp; ++i)
    rows[i] = call.weights.at(min(first_row + i, call.m - 1), expert, 0);
  float sums[rows_per_warp][2] = {};
  const uint32_t own_chunk = warp_lane() / 4;
  const uint32_t turns = (chunks + 7 - own_chunk) / 8;
#pragma unroll 4
  for (uint32_t turn = 0; turn < turns; ++turn) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float4 values = x[(turn * 8 + own_chunk) * 8 + half * 4 + word];
#pragma unroll
      for (int i = 0; i < rows_per_warp; ++i) {
        const PackedChunk<F> chunk(rows[i] + size_t{turn} * turn_bytes<F>, own_chunk);
        sums[i][half] =
            add_word(sums[i][half], chunk.codes(half, word), chunk.scaling(half), values);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < rows_per_warp; ++i) {
    const float sum = warp_reduce(sums[i][0] + sums[i][1], Add{});
    if (warp_lane() == 0 && first_row + i < call.m) call.out[column * call.m + first_row + i] = sum;
  }
}

void launch_routed_words(Device& device, const MulMatIdCall& call) {
  const auto row_blocks = static_cast<unsigned>(tiles_of(call.m, routed_warps * rows_per_warp));
  with_packed_format(call.weights.format, [&](auto format) {
    start_early(device, multiply_routed_words<decltype(format)::value>,
                static_cast<unsigned>(row_blocks * call.columns()), routed_warps * warp_size, 0,
                call, row_blocks);
  });
}

}  // namespace

const char* launch(Device& device, const MulMatIdCall& call) {
  switch (plan_mul_mat_id(device.traits(), call)) {
    case RoutedPath::expert_tiles:
      launch_expert_tiles(device, call);
      return "expert-tiles";
    case RoutedPath::vector:
      launch_routed_words(device, call);
      return "vector";
    default:
      start_over(device, multiply_routed, call.m * call.columns() * warp_size, call);
      return "plain";
  }
}

}  // namespace test_ops::kernels
