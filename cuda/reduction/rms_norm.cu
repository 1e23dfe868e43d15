#include "cuda/launch.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

__device__ float norm_factor(const RmsNormCall& call, float squares) {
  return rsqrtf(squares / static_cast<float>(call.lanes) + call.eps);
}

__global__ void normalize_rows(RmsNormCall call) {
  for_each_warp(call.grid.count(), [&](int64_t row) {
    const auto* x = reinterpret_cast<const float*>(call.grid.row(call.values, row));
    auto* out = reinterpret_cast<float*>(call.grid.row(call.out, row));
    float squares = 0;
    for (int64_t i = warp_lane(); i < call.lanes; i += warp_size) squares += x[i] * x[i];
    const float factor = norm_factor(call, warp_reduce(squares, Add{}));
    for (int64_t i = warp_lane(); i < call.lanes; i += warp_size) out[i] = x[i] * factor;
  });
}

/// `Threads` threads hold a row in their registers: a warp, or the whole block.
template <int Threads>
__global__ void __launch_bounds__(Threads == warp_size ? block_threads : Threads)
    normalize_in_registers(RmsNormCall call) {
  constexpr int loads = norm_lanes_per_thread / 4;
  const int64_t row = grid_thread() / Threads;
  const int first = threadIdx.x % Threads;
  const int fours = static_cast<int>(call.lanes) / 4;
  const auto* x = reinterpret_cast<const float4*>(call.grid.row(call.values, row));
  auto* out = reinterpret_cast<float4*>(call.grid.row(call.out, row));
  wait_for_earlier_kernel();
  let_next_kernel_start();
  if (row >= call.grid.count()) return;
  float4 values[loads] = {};
#pragma unroll
  for (int i = 0; i < loads; ++i) {
    if (first + i * Threads < fours) values[i] = x[first + i * Threads];
  }
  float squares = 0;
#pragma unroll
  for (const float4& v : values) squares += (v.x * v.x + v.y * v.y) + (v.z * v.z + v.w * v.w);
  const float factor = norm_factor(call, block_reduce<Threads>(squares, Add{}));
#pragma unroll
  for (int i = 0; i < loads; ++i) {
    const float4& v = values[i];
    if (first + i * Threads < fours)
      out[first + i * Threads] = {v.x * factor, v.y * factor, v.z * factor, v.w * factor};
  }
}

}  // namespace

const char* launch(Device& device, const RmsNormCall& call) {
  const int row_threads = plan_rms_norm(call);
  if (row_threads == 0) {
    start_over(device, normalize_rows, call.grid.count() * warp_size, call);
    return "plain";
  }
  auto* kernel = row_threads == warp_size ? normalize_in_registers<warp_size>
                 : row_threads == 256     ? normalize_in_registers<256>
                 : row_threads == 512     ? normalize_in_registers<512>
                                          : normalize_in_registers<1024>;
  const int threads = row_threads == warp_size ? block_threads : row_threads;
  start_early(device, kernel,
              static_cast<unsigned>(tiles_of(call.grid.count() * row_threads, threads)), threads, 0,
              call);
  return row_threads == warp_size ? "warp" : "block";
}

}  // namespace test_ops::kernels
