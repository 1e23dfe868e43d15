// MUL_MAT for many columns: both operands become dense matrices of one format, for cuBLAS. All the
// columns that share a batch of weights are put side by side, so broadcasting costs nothing.

#include <cuda_bf16.h>

#include "cuda/cublas.hpp"
#include "cuda/launch.hpp"
#include "cuda/threads.cuh"
#include "cuda/unpack.hpp"

namespace test_ops::kernels {
namespace {

/// Threads convert this many values each, and dense rows are padded to a multiple of it.
constexpr int run_length = 8;

struct DenseRows {
  Format format;
  uint8_t* data;
  int64_t count;
  int64_t runs_per_row;

  __host__ __device__ int64_t runs() const { return count * runs_per_row; }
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

template <bool Weights>
__global__ void convert_rows(MulMatCall call, DenseRows dense) {
  const Operand operand = Weights ? call.weights : call.activations;
  for (int64_t run = grid_thread(); run < dense.runs(); run += grid_threads()) {
    const int64_t row = run / dense.runs_per_row;
    const int64_t first = run % dense.runs_per_row * run_length;
    const uint8_t* source = Weights ? dense_weight_row(call, row)
                                    : call.column(batch_at(call, row / call.n), row % call.n);
    float values[run_length];
#pragma unroll
    for (int i = 0; i < run_length; ++i) {
      values[i] = first + i < call.k
                      ? read_float(operand.format, source + (first + i) * operand.element)
                      : 0;
    }
    store_run(dense, run, values);
  }
}

template <Format F>
__global__ void dequantize_rows(MulMatCall call, DenseRows dense) {
  constexpr int runs_per_chunk = chunk_size / run_length;
  const int64_t chunks = call.k / chunk_size;
  for (int64_t index = grid_thread(); index < dense.count * chunks; index += grid_threads()) {
    const Chunk chunk = unpack<F>(dense_weight_row(call, index / chunks), index % chunks);
#pragma unroll
    for (int run = 0; run < runs_per_chunk; ++run) {
      float values[run_length];
#pragma unroll
      for (int i = 0; i < run_length; ++i) values[i] = chunk.weight(run * run_length + i);
      store_run(dense, index * runs_per_chunk + run, values);
    }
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
  const int64_t runs_per_row = (k + run_length - 1) / run_length;
  const int64_t run_bytes = run_length * (format == Format::f32 ? 4 : 2);
  return {format, buffer.reserve(count * runs_per_row * run_bytes), count, runs_per_row};
}

}  // namespace

void launch_gemm(Device& device, const MulMatCall& call, Format format, bool accumulate) {
  const int64_t sharers = call.sharing * call.outer_sharing;
  const int64_t batches = call.all_batches() / sharers;

  const DenseRows weights = reserve_rows(device.weight_scratch, format, batches * call.m, call.k);
  if (!is_quantized(call.weights.format))
    start_over(device, convert_rows<true>, weights.runs(), call, weights);
  with_packed_format(call.weights.format, [&](auto packed) {
    start_over(device, dequantize_rows<decltype(packed)::value>,
               weights.count * call.k / chunk_size, call, weights);
  });

  const DenseRows activations =
      reserve_rows(device.activation_scratch, format, call.all_batches() * call.n, call.k);
  start_over(device, convert_rows<false>, activations.runs(), call, activations);

  const int64_t outputs = activations.count * call.m;
  const bool in_order = call.outer_sharing == 1 && !accumulate;
  float* product = in_order ? call.out : device.output_scratch.reserve<float>(outputs);
  const int64_t stride = weights.runs_per_row * run_length;
  gemm(device, {format, weights.data, activations.data, product, call.m, call.n * sharers, stride,
                stride, stride, batches});
  if (!in_order) start_over(device, scatter_product, outputs, call, product, accumulate);
}

}  // namespace test_ops::kernels
