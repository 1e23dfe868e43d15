// MUL_MAT for one column of activations, in one launch. A thread block takes 32 rows, one to a
// lane. One warp keeps a ring of stages filled. The others take turns along k, and each quantizes
// the activations of its own turns.

#include <numeric>

#include "cuda/launch.hpp"
#include "cuda/product/chunk_dot.cuh"
#include "cuda/product/row_ring.cuh"

namespace test_ops::kernels {
namespace {

constexpr int stream_warps = stage_turns;

template <Format F>
struct SharedMemory {
  RowRing<F> ring;
  ActivationBlock activations[stream_warps][turn_chunks];
  float sums[stream_warps][ring_rows];
};

#if __CUDA_ARCH__ >= 900

/// A lane's 8 activations of a turn. Four lanes share a chunk.
struct LaneActivations {
  float4 front;
  float4 back;

  __device__ void read(const float* column, int turn) {
    const auto* at = reinterpret_cast<const float4*>(column + int64_t{turn} * stream_turn);
    front = at[threadIdx.x % warp_size * 2];
    back = at[threadIdx.x % warp_size * 2 + 1];
  }

  __device__ void quantize(ActivationBlock* blocks) const {
    const float x[] = {front.x, front.y, front.z, front.w, back.x, back.y, back.z, back.w};
    float largest = 0;
    float sum = 0;
    for (const float value : x) {
      largest = fmaxf(largest, fabsf(value));
      sum += value;
    }
    const float step = warp_reduce<4>(largest, Larger{}) / 127;
    const float inverse = step < 0x1p-126F ? 0 : 1 / step;
    uint32_t codes[2] = {};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      // The addition leaves the nearest integer in the low bits.
      codes[i / 4] |= (__float_as_uint(x[i] * inverse + integer_carrier) & 0xFFU) << 8 * (i % 4);
    }
    const int part = threadIdx.x % 4;
    ActivationBlock& block = blocks[threadIdx.x % warp_size / 4];
    reinterpret_cast<uint2*>(block.codes)[part] = make_uint2(codes[0], codes[1]);
    sum = warp_reduce<2>(sum, Add{});
    if (part % 2 == 0) block.sum[part / 2] = sum;
    if (part == 1) block.step = step;
  }
};

/// A lane's turn of weights in registers, moved to start at the first byte.
template <Format F>
struct LaneWeights {
  static constexpr int alignment = std::gcd(turn_bytes<F>, 16);
  static constexpr int count = (turn_bytes<F> - alignment + 31) / 16 * 4;
  alignas(4) uint8_t bytes[4 * count];

  __device__ LaneWeights(const uint4* row, int offset) {
    uint32_t words[count + 2] = {};
#pragma unroll
    for (int i = 0; i < count / 4; ++i) {
      const uint4 piece = row[offset / 16 + i];
      memcpy(words + 4 * i, &piece, sizeof piece);
    }
#pragma unroll
    for (int step = 8; step >= alignment; step /= 2) {
      const bool moves = (offset & step) != 0;
#pragma unroll
      for (int i = 0; i < count; ++i) {
        words[i] = step == 2 ? __funnelshift_r(words[i], words[i + 1], moves ? 16 : 0)
                   : moves   ? words[i + step / 4]
                             : words[i];
      }
    }
#pragma unroll
    for (int i = 0; i < count; ++i) memcpy(bytes + 4 * i, words + i, 4);
  }
};

/// This warp's part of its lane's row.
template <Format F>
__device__ float multiply_turns(int turns, const float* column, SharedMemory<F>& shared) {
  const int warp = threadIdx.x / warp_size;
  const int lane = threadIdx.x % warp_size;
  LaneActivations x{};
  if (warp < turns) x.read(column, warp);
  float sum = 0;
  for (int round = 0, turn = warp; turn < turns; ++round, turn += stream_warps) {
    __syncwarp();
    x.quantize(shared.activations[warp]);
    if (turn + stream_warps < turns) x.read(column, turn + stream_warps);
    const LaneWeights<F> weights(shared.ring.take(round) + lane * RowRing<F>::pitch,
                                 warp * turn_bytes<F>);
    shared.ring.release(round);
    __syncwarp();
#pragma unroll
    for (uint32_t i = 0; i < turn_chunks; ++i) {
      const ActivationBlock block = shared.activations[warp][i];
      sum += dot_chunk<F, true>(unpack<F>(weights.bytes, i), block);
    }
  }
  return sum;
}

#endif

template <Format F>
__global__ void __launch_bounds__(ring_threads)
    stream_rows(MulMatCall call, bool accumulate, bool reads_ahead) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ uint4 shared_memory[];
  auto& shared = *reinterpret_cast<SharedMemory<F>*>(shared_memory);
  shared.ring.start(stream_warps * warp_size);
  const RowTile tile(call);
  const int warp = threadIdx.x / warp_size;
  // A request to L2 changes nothing that a kernel can see, so it need not wait for the earlier one.
  if (reads_ahead && threadIdx.x < tile.rows)
    prefetch_to_l2(call.weight_row(tile.batch, tile.first_row + threadIdx.x),
                   min(tile.turns, 2 * stage_turns) * turn_bytes<F>);
  wait_for_earlier_kernel();
  let_next_kernel_start();
  if (warp == stream_warps) {
    shared.ring.feed(call, tile);
  } else {
    shared.sums[warp][warp_lane()] = multiply_turns(
        tile.turns, reinterpret_cast<const float*>(call.column(tile.batch, 0)), shared);
  }
  __syncthreads();
  if (threadIdx.x >= tile.rows) return;
  float sum = 0;
  for (const auto& part : shared.sums) sum += part[threadIdx.x];
  float& out = call.out[tile.batch * call.m + tile.first_row + threadIdx.x];
  out = accumulate ? out + sum : sum;
#else
  // The planner looks at what was compiled, and never comes here.
  __trap();
#endif
}

}  // namespace

void launch_stream(Device& device, const MulMatCall& call, bool accumulate) {
  with_packed_format(call.weights.format, [&](auto format) {
    constexpr Format F = decltype(format)::value;
    start_on_row_tiles<SharedMemory<F>>(device, stream_rows<F>, call, accumulate,
                                        device.reads_ahead);
  });
}

}  // namespace test_ops::kernels
