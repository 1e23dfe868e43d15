// MUL_MAT for a few columns: a warp takes one row of weights, and reads it once for all of them.

#include "cuda/launch.hpp"
#include "cuda/product/chunk_dot.cuh"
#include "cuda/product/quantize.cuh"

namespace test_ops::kernels {
namespace {

/// A warp for each block, a lane for each value.
__global__ void quantize_activations(MulMatCall call, ActivationBlock* blocks) {
  const int lane = threadIdx.x % warp_size;
  const int64_t chunks = call.k / chunk_size;
  const int64_t count = call.all_batches() * call.n * chunks;
  for (int64_t index = grid_thread() / warp_size; index < count;
       index += grid_threads() / warp_size) {
    const int64_t column = index / chunks;
    const QuantizedLane x(lane_activation(call, column / call.n, column % call.n, index % chunks));
    ActivationBlock& block = blocks[index];
    reinterpret_cast<int8_t*>(block.codes)[lane] = x.code;
    // The padding is written too, since blocks are read whole.
    if (lane % 16 == 0) block.sum[lane / 16] = x.half_sum;
    if (lane == 0) block.step = block.padding = x.step;
  }
}

/// `add_products(batch, row, sums)` adds this lane's part of a row of weights to each column's sum.
template <int Columns, typename AddProducts>
__device__ void multiply_rows(const MulMatCall& call, bool accumulate, AddProducts add_products) {
  for_each_warp(call.all_batches() * call.m, [&](int64_t index) {
    const int64_t batch = index / call.m;
    float sums[Columns] = {};
    add_products(batch, call.weight_row(batch, index % call.m), sums);
#pragma unroll
    for (int j = 0; j < Columns; ++j) {
      if (j >= call.n) break;
      const float sum = warp_reduce(sums[j], Add{});
      float& out = call.out[(batch * call.n + j) * call.m + index % call.m];
      if (threadIdx.x % warp_size == 0) out = accumulate ? out + sum : sum;
    }
  });
}

template <Format F, bool Dp4a>
__global__ void multiply_packed_rows(MulMatCall call, const ActivationBlock* blocks,
                                     bool accumulate) {
  const int64_t chunks = call.k / chunk_size;
  multiply_rows<max_vector_columns>(
      call, accumulate, [&](int64_t batch, const uint8_t* row, float* sums) {
        const ActivationBlock* columns = blocks + batch * call.n * chunks;
        for (uint32_t chunk = threadIdx.x % warp_size; chunk < chunks; chunk += warp_size) {
          const Chunk weights = unpack<F>(row, chunk);
#pragma unroll
          for (int j = 0; j < max_vector_columns; ++j) {
            if (j < call.n) sums[j] += dot_chunk<F, Dp4a>(weights, columns[j * chunks + chunk]);
          }
        }
      });
}

__global__ void multiply_float_rows(MulMatCall call, bool accumulate) {
  multiply_rows<max_vector_columns>(
      call, accumulate, [&](int64_t batch, const uint8_t* row, float* sums) {
        const uint8_t* columns = call.column(batch, 0);
        for (int64_t l = threadIdx.x % warp_size; l < call.k; l += warp_size) {
          const float weight = read_float(call.weights.format, row + l * call.weights.element);
          const uint8_t* x = columns + l * call.activations.element;
#pragma unroll
          for (int j = 0; j < max_vector_columns; ++j) {
            if (j < call.n)
              sums[j] += weight * read_float(call.activations.format, x + j * call.activations.row);
          }
        }
      });
}

}  // namespace

void launch_vector(Device& device, const MulMatCall& call, MulMatPath path, bool accumulate) {
  const int64_t threads = call.all_batches() * call.m * warp_size;
  if (path == MulMatPath::vector_float) {
    return start_over(device, multiply_float_rows, threads, call, accumulate);
  }
  const int64_t values = call.all_batches() * call.n * call.k;
  auto* blocks = device.activation_scratch.reserve<ActivationBlock>(values / chunk_size);
  start_over(device, quantize_activations, values, call, blocks);
  with_packed_format(call.weights.format, [&](auto format) {
    constexpr Format F = decltype(format)::value;
    auto* kernel = path == MulMatPath::vector_dp4a ? multiply_packed_rows<F, true>
                                                   : multiply_packed_rows<F, false>;
    start_over(device, kernel, threads, call, blocks, accumulate);
  });
}

}  // namespace test_ops::kernels
