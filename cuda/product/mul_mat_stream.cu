// MUL_MAT for one column of activations, in one launch. A thread block takes 32 rows, one to a
// lane. One warp keeps a ring of stages filled. The others take turns along k, and each quantizes
// the activations of its own turns.

#include <numeric>

#include "cuda/bulk_copy.cuh"
#include "cuda/launch.hpp"
#include "cuda/product/chunk_dot.cuh"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

constexpr int stream_warps = 8;
constexpr int stream_threads = (stream_warps + 1) * warp_size;
constexpr int stream_chunks = stream_turn / chunk_size;

/// A block's shared memory. A stage holds one turn of each row for each warp. Rows are copied in
/// aligned pieces of 16 bytes, and an odd number of pieces between them avoids bank conflicts.
template <Format F>
struct Ring {
  static constexpr int row_bytes = stream_warps * turn_bytes<F>;
  static constexpr int pitch = (row_bytes / 16 + 1) | 1;
  static_assert(row_bytes % 16 == 0);
  static constexpr int stages = (stream_shared_bytes - (8 << 10)) / (16 * pitch * warp_size);

  uint4 weights[stages][warp_size * pitch];
  ActivationBlock activations[stream_warps][stream_chunks];
  float sums[stream_warps][warp_size];
  CopyBarrier filled[stages];
  CopyBarrier emptied[stages];
};

#if __CUDA_ARCH__ >= 900

struct RowTile {
  const uint8_t* first;
  int64_t stride;
  int rows;
  int turns;
};

/// The last warp has the copy engine fill each stage as soon as the others have emptied it.
template <Format F>
__device__ void feed_ring(const RowTile& tile, Ring<F>& ring, bool reads_ahead) {
  const int lane = threadIdx.x % warp_size;
  const uint8_t* row = tile.first + lane * tile.stride;
  const int length = tile.turns * turn_bytes<F>;
  // A request to L2 changes nothing that a kernel can see, so it need not wait for the earlier one.
  if (reads_ahead && lane < tile.rows) prefetch_to_l2(row, min(length, 2 * Ring<F>::row_bytes));
  wait_for_earlier_kernel();
  let_next_kernel_start();
  for (int round = 0; round * stream_warps < tile.turns; ++round) {
    const int stage = round % Ring<F>::stages;
    const int start = round * Ring<F>::row_bytes;
    const int bytes = min(length - start, Ring<F>::row_bytes);
    if (round >= Ring<F>::stages) ring.emptied[stage].wait_for_phase(round / Ring<F>::stages - 1);
    if (lane == 0) ring.filled[stage].arrive_and_expect(bytes * tile.rows);
    __syncwarp();
    if (lane < tile.rows)
      ring.filled[stage].start_copy(&ring.weights[stage][lane * Ring<F>::pitch], row + start,
                                    bytes);
  }
}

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
      // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
      codes[i / 4] |= (__float_as_uint(x[i] * inverse + 0x1.8p23F) & 0xFFU) << 8 * (i % 4);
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
__device__ float multiply_turns(int turns, const float* column, Ring<F>& ring) {
  const int warp = threadIdx.x / warp_size;
  const int lane = threadIdx.x % warp_size;
  wait_for_earlier_kernel();
  let_next_kernel_start();
  LaneActivations x{};
  if (warp < turns) x.read(column, warp);
  float sum = 0;
  for (int round = 0, turn = warp; turn < turns; ++round, turn += stream_warps) {
    const int stage = round % Ring<F>::stages;
    __syncwarp();
    x.quantize(ring.activations[warp]);
    if (turn + stream_warps < turns) x.read(column, turn + stream_warps);
    ring.filled[stage].wait_for_phase(round / Ring<F>::stages);
    const LaneWeights<F> weights(&ring.weights[stage][lane * Ring<F>::pitch], warp * turn_bytes<F>);
    ring.emptied[stage].arrive();
    __syncwarp();
#pragma unroll
    for (uint32_t i = 0; i < stream_chunks; ++i) {
      const ActivationBlock block = ring.activations[warp][i];
      sum += dot_chunk<F, true>(unpack<F>(weights.bytes, i), block);
    }
  }
  return sum;
}

#endif

template <Format F>
__global__ void __launch_bounds__(stream_threads)
    stream_rows(MulMatCall call, bool accumulate, bool reads_ahead) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ uint4 ring_memory[];
  auto& ring = *reinterpret_cast<Ring<F>*>(ring_memory);
  if (threadIdx.x < Ring<F>::stages) {
    ring.filled[threadIdx.x].start(1);
    ring.emptied[threadIdx.x].start(stream_warps * warp_size);
  }
  const unsigned tiles = (static_cast<unsigned>(call.m) + warp_size - 1) / warp_size;
  const unsigned batch = blockIdx.x / tiles;
  const int64_t first_row = blockIdx.x % tiles * warp_size;
  const RowTile tile{call.weight_row(batch, first_row), call.weights.row,
                     static_cast<int>(min(call.m - first_row, int64_t{warp_size})),
                     static_cast<int>(call.k / stream_turn)};
  __syncthreads();
  if (const int warp = threadIdx.x / warp_size; warp == stream_warps) {
    feed_ring(tile, ring, reads_ahead);
  } else {
    ring.sums[warp][threadIdx.x % warp_size] =
        multiply_turns(tile.turns, reinterpret_cast<const float*>(call.column(batch, 0)), ring);
  }
  __syncthreads();
  if (threadIdx.x >= tile.rows) return;
  float sum = 0;
  for (const auto& part : ring.sums) sum += part[threadIdx.x];
  float& out = call.out[batch * call.m + first_row + threadIdx.x];
  out = accumulate ? out + sum : sum;
#else
  // The planner looks at what was compiled, and never comes here.
  __trap();
#endif
}

}  // namespace

void launch_stream(Device& device, const MulMatCall& call, bool accumulate) {
  const int64_t blocks = call.all_batches() * tiles_of(call.m, warp_size);
  with_packed_format(call.weights.format, [&](auto format) {
    constexpr Format F = decltype(format)::value;
    static_assert(sizeof(Ring<F>) <= stream_shared_bytes);
    allow_shared_bytes(stream_rows<F>, sizeof(Ring<F>));
    start_early(device, stream_rows<F>, static_cast<unsigned>(blocks), stream_threads,
                sizeof(Ring<F>), call, accumulate, device.reads_ahead);
  });
}

}  // namespace test_ops::kernels
