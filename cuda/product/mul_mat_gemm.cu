// MUL_MAT for many columns: both operands become dense matrices of one format, for cuBLAS. All the
// columns that share a batch of weights are put side by side, so broadcasting costs nothing.

#include <cuda_bf16.h>

#include "cuda/launch.hpp"
#include "cuda/product/cublas.hpp"
#include "cuda/product/unrounded_dot.cuh"
#include "cuda/shared_with_cpu/unpack.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

/// Threads convert this many values each, and dense rows are padded to a multiple of it.
constexpr int run_length = 8;

struct DenseRows {
  Format format;
  uint8_t* data;
  int64_t count;
  int64_t runs_per_row;
  /// What one warp converts: little while that leaves the GPU short of warps.
  int64_t piece_runs = count * runs_per_row < 1 << 18 ? warp_size : 8 * warp_size;

  __host__ __device__ int64_t pieces_per_row() const { return tiles_of(runs_per_row, piece_runs); }
  int64_t threads() const { return count * pieces_per_row() * warp_size; }
};

__device__ void store_run(const DenseRows& dense, int64_t run, const float (&values)[run_length]) {
  if (dense.format == Format::f32) {
    auto* out = reinterpret_cast<float4*>(dense.data) + 2 * run;
    out[0] = make_float4(values[0], values[1], values[2], values[3]);
    out[1] = make_float4(values[4], values[5], values[6], values[7]);
    return;
  }
  uint32_t pairs[run_length / 2];
#pragma unroll
  for (int i = 0; i < run_length / 2; ++i) {
    const __half2_raw halves = __floats2half2_rn(values[2 * i], values[2 * i + 1]);
    const __nv_bfloat162_raw brains = __floats2bfloat162_rn(values[2 * i], values[2 * i + 1]);
    pairs[i] = dense.format == Format::f16 ? halves.x | uint32_t{halves.y} << 16
                                           : brains.x | uint32_t{brains.y} << 16;
  }
  reinterpret_cast<uint4*>(dense.data)[run] = make_uint4(pairs[0], pairs[1], pairs[2], pairs[3]);
}

/// The batch of activations at a position in the side-by-side order.
__device__ int64_t batch_at(const MulMatCall& call, int64_t position) {
  if (call.outer_sharing == 1) return position;
  const int64_t sharers = call.sharing * call.outer_sharing;
  const int64_t weight_batch = position / sharers;
  const int64_t sharer = position % sharers;
  const int64_t inner_weights = call.batches / call.sharing;
  const int64_t outer = weight_batch / inner_weights * call.outer_sharing + sharer / call.sharing;
  return outer * call.batches + weight_batch % inner_weights * call.sharing + sharer % call.sharing;
}

__device__ const uint8_t* dense_weight_row(const MulMatCall& call, int64_t row) {
  if (row < call.m) return call.weight_row(0, row);
  return call.weight_row(batch_at(call, row / call.m * call.sharing * call.outer_sharing),
                         row % call.m);
}

/// A warp converts a piece of a row, so that finding the row is paid for once in many runs.
template <typename FindRow, typename ReadRun>
__device__ void convert_pieces(const DenseRows& dense, FindRow find_row, ReadRun read_run) {
  const int64_t pieces = dense.pieces_per_row();
  for (int64_t index = grid_thread() / warp_size; index < dense.count * pieces;
       index += grid_threads() / warp_size) {
    const int64_t row = index / pieces;
    const uint8_t* source = find_row(row);
    const int64_t first = (index - row * pieces) * dense.piece_runs;
    const int64_t end = min(first + dense.piece_runs, dense.runs_per_row);
#pragma unroll 4
    for (int64_t run = first + threadIdx.x % warp_size; run < end; run += warp_size) {
      float values[run_length];
      read_run(source, run, values);
      store_run(dense, row * dense.runs_per_row + run, values);
    }
  }
}

template <bool Weights>
__global__ void convert_rows(MulMatCall call, DenseRows dense, bool aligned) {
  const Operand operand = Weights ? call.weights : call.activations;
  const auto find_row = [&](int64_t row) {
    return Weights ? dense_weight_row(call, row)
                   : call.column(batch_at(call, row / call.n), row % call.n);
  };
  if (aligned && operand.format == Format::f32) {
    return convert_pieces(dense, find_row, [](const uint8_t* source, int64_t run, float* values) {
      for (int i = 0; i < 2; ++i) {
        const float4 four = __ldg(reinterpret_cast<const float4*>(source) + 2 * run + i);
        memcpy(values + 4 * i, &four, sizeof four);
      }
    });
  }
  convert_pieces(dense, find_row, [&](const uint8_t* source, int64_t run, float* values) {
    for (int i = 0; i < run_length; ++i) {
      const int64_t position = run * run_length + i;
      values[i] =
          position < call.k ? read_float(operand.format, source + position * operand.element) : 0;
    }
  });
}

template <Format F>
__global__ void dequantize_rows(MulMatCall call, DenseRows dense) {
  const auto find_row = [&](int64_t row) { return dense_weight_row(call, row); };
  convert_pieces(dense, find_row, [](const uint8_t* source, int64_t run, float* values) {
    const PackedChunk<F> chunk(source, static_cast<uint32_t>(run >> 2));
    const int half = static_cast<int>(run) >> 1 & 1;
    const Scaling scaling = chunk.scaling(half);
    for (int word = 0; word < 2; ++word) {
      const uint32_t codes = chunk.codes(half, 2 * (static_cast<int>(run) & 1) + word);
      for (int i = 0; i < 4; ++i)
        values[4 * word + i] = scaling.scale * signed_byte_value(codes, i) + scaling.offset;
    }
  });
}

/// A warp takes a column.
__global__ void redo_overflowed_columns(MulMatCall call, const uint8_t* weights, int64_t row_bytes,
                                        float* product) {
  const int64_t columns_per_batch = call.n * call.sharing * call.outer_sharing;
  for (int64_t column = grid_thread() / warp_size; column < call.all_batches() * call.n;
       column += grid_threads() / warp_size) {
    float* out = product + column * call.m;
    for (int64_t row = threadIdx.x % warp_size; row < call.m && !isfinite(out[row]);
         row += warp_size)
      out[row] =
          unrounded_dot(call, weights + (column / columns_per_batch * call.m + row) * row_bytes,
                        call.column(batch_at(call, column / call.n), column % call.n));
  }
}

__global__ void scatter_product(MulMatCall call, const float* product, bool accumulate) {
  const int64_t batch_size = call.m * call.n;
  for (int64_t i = grid_thread(); i < call.all_batches() * batch_size; i += grid_threads()) {
    float& out = call.out[batch_at(call, i / batch_size) * batch_size + i % batch_size];
    out = accumulate ? out + product[i] : product[i];
  }
}

DenseRows reserve_rows(DeviceBuffer& buffer, Format format, int64_t count, int64_t k) {
  const int64_t runs_per_row = tiles_of(k, run_length);
  const int64_t run_bytes = run_length * (format == Format::f32 ? 4 : 2);
  return {format, buffer.reserve(count * runs_per_row * run_bytes), count, runs_per_row};
}

/// The weights as cuBLAS takes them, which may be where they lie. Slices of k that fit in L2 are
/// slower on an H100.
const uint8_t* dense_weights(Device& device, const MulMatCall& call, Format format,
                             int64_t batches) {
  const Operand& given = call.weights;
  const bool aligned = has_aligned_rows(given, call.k);
  if (aligned && given.format == format && batches == 1 && given.row == call.weight_row_bytes)
    return given.data;
  const DenseRows dense = reserve_rows(device.weight_scratch, format, batches * call.m, call.k);
  if (!is_quantized(given.format))
    start_over(device, convert_rows<true>, dense.threads(), call, dense, aligned);
  with_packed_format(given.format, [&](auto packed) {
    start_over(device, dequantize_rows<decltype(packed)::value>, dense.threads(), call, dense);
  });
  return dense.data;
}

}  // namespace

void launch_gemm(Device& device, const MulMatCall& call, Format format, bool accumulate) {
  const int64_t sharers = call.sharing * call.outer_sharing;
  const int64_t batches = call.all_batches() / sharers;
  const uint8_t* weights = dense_weights(device, call, format, batches);
  const DenseRows activations =
      reserve_rows(device.activation_scratch, format, call.all_batches() * call.n, call.k);
  start_over(device, convert_rows<false>, activations.threads(), call, activations,
             has_aligned_rows(call.activations, call.k));

  const int64_t outputs = activations.count * call.m;
  const bool in_order = call.outer_sharing == 1 && !accumulate;
  float* product = in_order ? call.out : device.output_scratch.reserve<float>(outputs);
  // initcheck does not see the bulk stores of cuBLAS, and would take the product for unwritten.
  if (!in_order)
    check(cudaMemsetAsync(product, 0, outputs * sizeof(float), device.stream()),
          "clearing the product");
  gemm(device, {format, weights, activations.data, product, call.m, call.n * sharers,
                activations.runs_per_row * run_length, batches});
  if (format == Format::f16 && call.activations.format != Format::f16)
    start_over(device, redo_overflowed_columns, activations.count * warp_size, call, weights,
               activations.runs_per_row * run_length * 2, product);
  if (!in_order) start_over(device, scatter_product, outputs, call, product, accumulate);
}

}  // namespace test_ops::kernels
