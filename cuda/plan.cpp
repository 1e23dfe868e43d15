#include "cuda/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace test_ops::kernels {

namespace {

bool rows_start_aligned(const Operand& operand) {
  const auto start = static_cast<int64_t>(reinterpret_cast<uintptr_t>(operand.data));
  return (start | operand.row | operand.batch | operand.outer_batch) % 16 == 0;
}

/// That kernel copies whole pieces of 16 bytes, and counts blocks and a row's bytes in 32 bits.
bool can_stream(const DeviceTraits& device, const MulMatCall& call) {
  return device.cc >= 90 && device.shared_bytes >= stream_shared_bytes && call.n == 1 &&
         call.k % stream_turn == 0 && rows_start_aligned(call.weights) &&
         call.weight_row_bytes % 16 == 0 && call.activations.format == Format::f32 &&
         has_aligned_rows(call.activations, call.k) && call.weight_row_bytes < 1 << 30 &&
         call.all_batches() * call.m < 1 << 30;
}

}  // namespace

bool has_aligned_rows(const Operand& operand, int64_t k) {
  return !is_quantized(operand.format) &&
         operand.element == (operand.format == Format::f32 ? 4 : 2) && k % 8 == 0 &&
         rows_start_aligned(operand);
}

MulMatPath plan_mul_mat(const DeviceTraits& device, const MulMatCall& call) {
  const Format format = call.weights.format;
  const bool tensor_cores = device.has_tensor_cores() && !call.f32_only && format != Format::f32;
  if (is_quantized(format) && !call.f32_only) {
    if (can_stream(device, call)) return MulMatPath::stream_dp4a;
    // Tiles pay for their staging only with several columns, or many rows.
    const bool small = call.n <= 3 && call.m < 256;
    if (tensor_cores && !small && call.n <= 32) return MulMatPath::mma_int8;
    if (call.n <= max_vector_columns)
      return device.has_dp4a() ? MulMatPath::vector_dp4a : MulMatPath::vector_bytes;
  }
  if (!is_quantized(format) && call.n <= (tensor_cores ? 4 : max_vector_columns)) {
    const bool wide_loads =
        call.n == 1 && format == Format::f16 && call.activations.format == Format::f32 &&
        has_aligned_rows(call.weights, call.k) && has_aligned_rows(call.activations, call.k);
    return wide_loads ? MulMatPath::vector_half : MulMatPath::vector_float;
  }
  if (!tensor_cores) return MulMatPath::cublas_f32;
  return format == Format::bf16 ? MulMatPath::cublas_bf16 : MulMatPath::cublas_f16;
}

const char* path_name(MulMatPath path) {
  constexpr std::array names = {"vector-dp4a", "vector-bytes", "vector-float",
                                "vector-half", "stream-dp4a",  "mma-int8",
                                "cublas-f16",  "cublas-bf16",  "cublas-f32"};
  return names[static_cast<size_t>(path)];
}

SoftMaxPlan plan_soft_max(int64_t lanes) {
  for (const SoftMaxPlan plan :
       {SoftMaxPlan{warp_size, 4}, {warp_size, 16}, {128, 8}, {256, 16}, {1024, 16}}) {
    if (lanes <= int64_t{plan.threads_per_row} * plan.lanes_per_thread) return plan;
  }
  return {1024, 0};
}

const char* path_name(const SoftMaxPlan& plan) {
  if (plan.lanes_per_thread == 0) return "long-row";
  return plan.threads_per_row == warp_size ? "warp" : "block";
}

unsigned grid_blocks(const DeviceTraits& device, int64_t items, int64_t items_per_block,
                     int blocks_per_sm) {
  const int64_t needed = (items + items_per_block - 1) / items_per_block;
  return static_cast<unsigned>(
      std::clamp<int64_t>(needed, 1, int64_t{device.sm_count} * blocks_per_sm));
}

std::vector<RowRange> split_rows(int64_t rows, const std::vector<double>& shares) {
  const int64_t tiles = (rows + split_tile_rows - 1) / split_tile_rows;
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  std::vector<RowRange> ranges;
  double dealt = 0;
  int64_t first = 0;
  // Each end is rounded from a running total, which a zero share does not move and which the last
  // share brings to every tile, the ragged one included.
  for (const double share : shares) {
    dealt += share;
    const int64_t end = std::min<int64_t>(
        rows, std::llround(dealt / total * static_cast<double>(tiles)) * split_tile_rows);
    ranges.push_back({first, end - first});
    first = end;
  }
  return ranges;
}

std::string missing_code_message(int cc, const std::string& compiled) {
  return "this binary has no code for the GPU (sm_" + std::to_string(cc) +
         "); it was compiled for " + compiled +
         ". Configure with -DCMAKE_CUDA_ARCHITECTURES=" + std::to_string(cc) + " and rebuild";
}

}  // namespace test_ops::kernels
