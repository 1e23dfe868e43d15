// MUL_MAT_ID for many tokens, on tensor cores. A thread block takes 128 rows of one expert and up
// to 32 of its columns. The codes are exact in f16, and each column goes in as two: high and low.

#include <algorithm>

#include "cuda/launch.hpp"
#include "cuda/piece_copy.cuh"
#include "cuda/product/expert_columns.cuh"
#include "cuda/shared_with_cpu/unpack.hpp"

namespace test_ops::kernels {
namespace {

constexpr int expert_warps = block_threads / warp_size;
constexpr int expert_tile_rows = 16 * expert_warps;

/// Rows are copied in aligned pieces of 16 bytes, so each keeps its misalignment. An odd number of
/// pieces between rows spreads them over the banks.
template <Format F>
struct ExpertStage {
  static constexpr int pieces = (turn_bytes<F> + 30) / 16;
  uint4 weights[expert_tile_rows][pieces | 1];
  ActivationTurn activations[expert_tile_columns];
};

__global__ void __launch_bounds__(block_threads)
    prepare_columns(MulMatIdCall call, SortedColumns sorted) {
  wait_for_earlier_kernel();
  let_next_kernel_start();
  if (blockIdx.x == 0) return sort_columns(call, sorted);
  split_activations(call, sorted, blockIdx.x - 1);
}

#if __CUDA_ARCH__ >= 800

/// For the last piece of a tensor, which may not be whole.
__device__ __noinline__ void copy_bytes(uint4* to, const uint8_t* from, const uint8_t* end) {
  for (auto* byte = reinterpret_cast<uint8_t*>(to); from < end; ++from, ++byte) *byte = *from;
}

/// weight = scale * (code - centre) + rest. The centre is the code nearest to a weight of zero, so
/// the two terms cannot cancel, which would magnify their rounding.
struct CentredScaling {
  float scale = 0;
  float rest = 0;
  /// In the low bits of 1024, a byte is an f16. This is the f16 of the centre, signed as a code is.
  uint32_t centre = 0x6400 + 0x80;

  template <Format F>
  __device__ static CentredScaling of(Scaling given) {
    if (!Packed<F>::has_offset) return {given.scale};
    float inverse = 0;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(given.scale));
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
    const float shift = 0x1.8p23F + static_cast<float>(CentredScaling{}.centre);
    const float shifted = fminf(fmaxf(-given.offset * inverse, -128), 128) + shift;
    return {given.scale, fmaf(given.scale, shifted - shift, given.offset),
            __float_as_uint(shifted)};
  }

  __device__ uint2 centred(uint32_t codes) const {
    const __half2 zero = pair_of(__byte_perm(centre, 0, 0x1010));
    const auto pair = [&](int bytes) {
      return word_of(__hsub2(pair_of(__byte_perm(codes ^ 0x80 * each_byte, 0x64, bytes)), zero));
    };
    return {pair(0x4140), pair(0x4342)};
  }
};

/// A lane's part of one chunk of its two rows.
template <Format F>
struct ChunkRows {
  uint4 halves[2];
  CentredScaling scalings[2][2];

  __device__ void read(const uint8_t* const (&rows)[2], int index, bool exists) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      uint2 codes[2];
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const PackedChunk<F> chunk(rows[row], index);
        // What lies past the end of a row may read as NaN.
        const bool may_end = Packed<F>::chunks < 8 && !exists;
        scalings[row][half] = CentredScaling::of<F>(may_end ? Scaling{0} : chunk.scaling(half));
        codes[row] = scalings[row][half].centred(chunk.codes(half, warp_lane() % 4));
      }
      halves[half] = {codes[0].x, codes[1].x, codes[0].y, codes[1].y};
    }
  }

  /// Adds the products with four columns. A lane gets those of column lane % 4.
  __device__ void multiply(const ActivationTurn* columns, int chunk, float2 x_sums,
                           float (&out)[2]) const {
    const int lane = warp_lane();
    const uint4 x = columns[lane / 8].pieces[chunk][lane / 4 % 2][lane % 4];
    float dots[4] = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      multiply_halves(dots, halves[half], half == 0 ? uint2{x.x, x.y} : uint2{x.z, x.w});
      if (half == 0 && !Packed<F>::halves_differ) continue;
      const float x_sum = half == 1 && Packed<F>::halves_differ ? x_sums.y : x_sums.x;
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const CentredScaling& scaling = scalings[row][half];
        out[row] += scaling.scale * (dots[2 * row] + dots[2 * row + 1] / low_gain);
        if (Packed<F>::has_offset) out[row] += scaling.rest * x_sum;
        dots[2 * row] = dots[2 * row + 1] = 0;
      }
    }
  }
};

/// A lane serves rows lane / 4 and 8 below that, of its warp's 16.
template <Format F>
class TileProduct {
 public:
  __device__ TileProduct(const MulMatIdCall& call, const SortedColumns& sorted,
                         const ExpertTile& tile, int64_t first_row)
      : call_(call), sorted_(sorted), tile_(tile), first_row_(first_row) {
    // Rows past the last repeat it, and are not stored.
#pragma unroll
    for (int i = 0; i < 2; ++i)
      rows_[i] = call.weights.at(min(first_row + own_row(i), call.m - 1), tile.expert, 0);
    column_ = sorted.columns[tile.first + min(warp_lane(), tile.count - 1)];
    source_ = column_ / sorted.columns_per_source;
  }

  __device__ void start_copies(int turn, ExpertStage<F>& stage) const {
    const int row_bytes = chunks_ / Packed<F>::chunks * Packed<F>::bytes;
    const uint8_t* weights_end = call_.weights.at(call_.m - 1, call_.experts - 1, 0) + row_bytes;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int skew = skew_of(i, turn);
      const uint8_t* from = rows_[i] + turn * turn_bytes<F> - skew;
      const int bytes = min(row_bytes - turn * turn_bytes<F>, turn_bytes<F>) + skew;
#pragma unroll
      for (int first = 0; first < ExpertStage<F>::pieces; first += 4) {
        const int piece = first + warp_lane() % 4;
        if (16 * piece >= bytes) break;
        uint4* to = &stage.weights[own_row(i)][piece];
        // Blocks of whole pieces start and end with one.
        if (Packed<F>::bytes % 16 == 0 || from + 16 * (piece + 1) <= weights_end) {
          start_piece_copy(to, from + 16 * piece);
        } else {
          copy_bytes(to, from + 16 * piece, weights_end);
        }
      }
    }
    for (int j = threadIdx.x / warp_size; j < tile_.count; j += expert_warps) {
      const int64_t source = __shfl_sync(whole_warp, source_, j);
      const auto* from =
          reinterpret_cast<const uint4*>(&sorted_.activations[source * sorted_.turns + turn]);
      for (unsigned piece = warp_lane(); piece < sizeof(ActivationTurn) / 16; piece += warp_size)
        start_piece_copy(reinterpret_cast<uint4*>(&stage.activations[j]) + piece, from + piece);
    }
  }

  __device__ void multiply(int turn, const ExpertStage<F>& stage) {
    const auto staged = [&](int i) {
      return reinterpret_cast<const uint8_t*>(stage.weights[own_row(i)]) + skew_of(i, turn);
    };
    const uint8_t* const rows[2] = {staged(0), staged(1)};
#pragma unroll
    for (int first = 0; first < 8; first += held_chunks) {
      ChunkRows<F> chunks[held_chunks];
#pragma unroll
      for (int i = 0; i < held_chunks; ++i)
        chunks[i].read(rows, first + i, 8 * turn + first + i < chunks_);
#pragma unroll
      for (int four = 0; four < expert_tile_columns / 4; ++four) {
        if (4 * four >= tile_.count) break;
        const ActivationTurn* columns = stage.activations + 4 * four;
        const auto& sums = columns[warp_lane() % 4].sums;
#pragma unroll
        for (int i = first; i < first + held_chunks; ++i)
          chunks[i - first].multiply(columns, i, {sums[0][i], sums[1][i]}, out_[four]);
      }
    }
  }

  __device__ void store() const {
    const float own_unit = sorted_.units[source_];
#pragma unroll
    for (int four = 0; four < expert_tile_columns / 4; ++four) {
      const int j = 4 * four + warp_lane() % 4;
      const int column = __shfl_sync(whole_warp, column_, j);
      const float unit = __shfl_sync(whole_warp, own_unit, j);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int64_t row = first_row_ + own_row(i);
        if (j < tile_.count && row < call_.m)
          call_.out[column * call_.m + row] = unit * out_[four][i];
      }
    }
  }

 private:
  static constexpr int held_chunks = 4;

  __device__ static int own_row(int index) {
    return threadIdx.x / warp_size * 16 + warp_lane() / 4 + 8 * index;
  }

  __device__ int skew_of(int index, int turn) const {
    return static_cast<int>(reinterpret_cast<uintptr_t>(rows_[index] + turn * turn_bytes<F>) % 16);
  }

  const MulMatIdCall& call_;
  const SortedColumns& sorted_;
  const ExpertTile& tile_;
  int64_t first_row_;
  int chunks_ = static_cast<int>(call_.k / chunk_size);
  const uint8_t* rows_[2];
  /// Of the tile's column with this lane's number.
  int column_;
  int source_;
  float out_[expert_tile_columns / 4][2] = {};
};

#endif

template <Format F>
__global__ void __launch_bounds__(block_threads, 2)
    multiply_expert_tiles(MulMatIdCall call, SortedColumns sorted, unsigned row_tiles) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ uint4 stage_memory[];
  auto* stages = reinterpret_cast<ExpertStage<F>*>(stage_memory);
  wait_for_earlier_kernel();
  let_next_kernel_start();
  const ExpertTile tile = sorted.tiles[blockIdx.x / row_tiles];
  if (tile.count == 0) return;
  TileProduct<F> product(call, sorted, tile, blockIdx.x % row_tiles * int64_t{expert_tile_rows});
  product.start_copies(0, stages[0]);
  for (int turn = 0; turn < sorted.turns; ++turn) {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    if (turn + 1 < sorted.turns) product.start_copies(turn + 1, stages[(turn + 1) % 2]);
    product.multiply(turn, stages[turn % 2]);
  }
  product.store();
#else
  // The planner looks at what was compiled, and never comes here.
  __trap();
#endif
}

}  // namespace

void launch_expert_tiles(Device& device, const MulMatIdCall& call) {
  const int64_t columns = call.columns();
  const int64_t sources = call.activations.row == 0 ? call.tokens : columns;
  const int64_t turns = tiles_of(call.k, stream_turn);
  const int64_t most_tiles = std::min(columns, columns / expert_tile_columns + call.experts);
  auto* tiles = reinterpret_cast<ExpertTile*>(
      device.weight_scratch.reserve(most_tiles * sizeof(ExpertTile) + columns * sizeof(int)));
  SortedColumns sorted{reinterpret_cast<int*>(tiles + most_tiles),
                       tiles,
                       static_cast<int>(most_tiles),
                       device.activation_scratch.reserve<ActivationTurn>(sources * turns),
                       device.output_scratch.reserve<float>(sources),
                       static_cast<int>(columns / sources),
                       static_cast<int>(turns),
                       false};
  const auto row_tiles = static_cast<unsigned>(tiles_of(call.m, expert_tile_rows));
  with_packed_format(call.weights.format, [&](auto format) {
    constexpr Format F = decltype(format)::value;
    sorted.sums_halves = Packed<F>::halves_differ;
    start_early(device, prepare_columns, static_cast<unsigned>(sources + 1), block_threads, 0, call,
                sorted);
    constexpr int shared_bytes = 2 * sizeof(ExpertStage<F>);
    static_assert(shared_bytes <= expert_tiles_shared_bytes);
    allow_shared_bytes(multiply_expert_tiles<F>, shared_bytes);
    start_early(device, multiply_expert_tiles<F>, static_cast<unsigned>(most_tiles * row_tiles),
                block_threads, shared_bytes, call, sorted, row_tiles);
  });
}

}  // namespace test_ops::kernels
