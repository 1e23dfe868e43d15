#include <cmath>

#include "cuda/launch.hpp"
#include "cuda/shared_with_cpu/numbers.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

struct Row {
  const float* x;
  const uint8_t* mask = nullptr;
  int mask_bytes;
  float slope = 1;
  float sink = -INFINITY;

  __device__ Row(const SoftMaxCall& call, int64_t index)
      : x(call.logits + index * call.lanes), mask_bytes(call.mask_format == Format::f32 ? 4 : 2) {
    if (call.mask != nullptr) mask = call.mask + call.mask_start(index) * mask_bytes;
    if (call.max_bias > 0) slope = exp2f(call.log_slope(call.head_of(index)));
    if (call.sinks != nullptr) sink = call.sinks[call.head_of(index)];
  }

  __device__ float logit(const SoftMaxCall& call, int64_t lane) const {
    return call.scale * x[lane] + (mask == nullptr ? 0 : bias(call, lane));
  }

  __device__ float bias(const SoftMaxCall& call, int64_t lane) const {
    return slope * read_float(call.mask_format, mask + lane * mask_bytes);
  }
};

/// A wholly masked row gets a finite maximum, so that every term is zero and none is NaN.
template <int Threads>
__device__ float row_maximum(float partial, const Row& row) {
  return fmaxf(fmaxf(block_reduce<Threads>(partial, Larger{}), row.sink), -3e38F);
}

template <int Threads>
__device__ float normalizer(float partial, const Row& row, float maximum) {
  const float sum = block_reduce<Threads>(partial, Add{}) + expf(row.sink - maximum);
  return sum == 0 ? 0 : 1 / sum;
}

/// `Threads` threads hold a row in their registers: a warp, or the whole block.
template <int Threads, int Lanes, bool Masked>
__global__ void __launch_bounds__(Threads == warp_size ? block_threads : Threads)
    soft_max_in_registers(SoftMaxCall call) {
  const int first = threadIdx.x % Threads;
  const int lanes = static_cast<int>(call.lanes);
  for (int64_t index = grid_thread() / Threads; index < call.all_rows();
       index += grid_threads() / Threads) {
    const Row row(call, index);
    float values[Lanes];
    float maximum = -INFINITY;
#pragma unroll
    for (int i = 0; i < Lanes; ++i) {
      const int lane = first + i * Threads;
      values[i] = row.x[min(lane, lanes - 1)];
    }
    // Apart from the loads above, so that no branch keeps them from being in flight together.
#pragma unroll
    for (int i = 0; i < Lanes; ++i) {
      const int lane = first + i * Threads;
      values[i] = lane < lanes ? call.scale * values[i] : -INFINITY;
      if (Masked && lane < lanes) values[i] += row.bias(call, lane);
      maximum = fmaxf(maximum, values[i]);
    }
    maximum = row_maximum<Threads>(maximum, row);
    float sum = 0;
#pragma unroll
    for (float& value : values) {
      value = __expf(value - maximum);
      sum += value;
    }
    const float factor = normalizer<Threads>(sum, row, maximum);
    float* out = call.out + index * lanes;
#pragma unroll
    for (int i = 0; i < Lanes; ++i) {
      if (first + i * Threads < lanes) out[first + i * Threads] = values[i] * factor;
    }
  }
}

constexpr int long_row_threads = 1024;

/// The output holds the terms between the passes.
__global__ void __launch_bounds__(long_row_threads) soft_max_long_rows(SoftMaxCall call) {
  for (int64_t index = blockIdx.x; index < call.all_rows(); index += gridDim.x) {
    const Row row(call, index);
    float* out = call.out + index * call.lanes;
    float maximum = -INFINITY;
    for (int64_t lane = threadIdx.x; lane < call.lanes; lane += long_row_threads) {
      maximum = fmaxf(maximum, row.logit(call, lane));
    }
    maximum = row_maximum<long_row_threads>(maximum, row);
    float sum = 0;
    for (int64_t lane = threadIdx.x; lane < call.lanes; lane += long_row_threads) {
      out[lane] = expf(row.logit(call, lane) - maximum);
      sum += out[lane];
    }
    const float factor = normalizer<long_row_threads>(sum, row, maximum);
    for (int64_t lane = threadIdx.x; lane < call.lanes; lane += long_row_threads)
      out[lane] *= factor;
  }
}

template <bool Masked>
auto* kernel_for(const SoftMaxPlan& plan) {
  if (plan.lanes_per_thread == 0) return soft_max_long_rows;
  switch (plan.threads_per_row) {
    case warp_size:
      return plan.lanes_per_thread == 4 ? soft_max_in_registers<warp_size, 4, Masked>
                                        : soft_max_in_registers<warp_size, 16, Masked>;
    case 128:
      return soft_max_in_registers<128, 8, Masked>;
    case 256:
      return soft_max_in_registers<256, 16, Masked>;
    default:
      return soft_max_in_registers<1024, 16, Masked>;
  }
}

}  // namespace

const char* launch(Device& device, const SoftMaxCall& call) {
  const SoftMaxPlan plan = plan_soft_max(call.lanes);
  const int threads = plan.threads_per_row == warp_size ? block_threads : plan.threads_per_row;
  start(device, call.mask != nullptr ? kernel_for<true>(plan) : kernel_for<false>(plan),
        grid_blocks(device.traits(), call.all_rows(), threads / plan.threads_per_row, 256), threads,
        call);
  return path_name(plan);
}

}  // namespace test_ops::kernels
