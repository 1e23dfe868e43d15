#include "cuda/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace test_ops::kernels {

namespace {

/// The tuned kernels count blocks and positions in 32 bits.
constexpr int64_t most_counted = 1 << 30;

template <typename Byte>
bool rows_start_aligned(const Strided<Byte>& operand) {
  const auto start = static_cast<int64_t>(reinterpret_cast<uintptr_t>(operand.data));
  return (start | operand.row | operand.batch | operand.outer_batch) % 16 == 0;
}

/// Those kernels copy whole pieces of 16 bytes, and count blocks and a row's bytes in 32 bits.
bool can_stream(const DeviceTraits& device, const MulMatCall& call) {
  return device.cc >= 90 && device.shared_bytes >= stream_shared_bytes &&
         call.k % stream_turn == 0 && rows_start_aligned(call.weights) &&
         call.weight_row_bytes % 16 == 0 && call.weight_row_bytes < most_counted &&
         call.all_batches() * call.m < most_counted;
}

bool has_half_rows(const MulMatCall& call) {
  return call.weights.format == Format::f16 && call.activations.format == Format::f32 &&
         has_aligned_rows(call.weights, call.k) && has_aligned_rows(call.activations, call.k) &&
         call.k < most_counted && call.all_batches() * call.m < most_counted;
}

bool has_half_cache(const AttentionCall& call) {
  const int64_t size = call.key_size;
  return call.keys.format == Format::f16 && call.values.format == Format::f16 &&
         (size == 64 || size == 128 || size == 256) && call.value_size == size &&
         rows_start_aligned(call.queries) && rows_start_aligned(call.keys) &&
         rows_start_aligned(call.values) && call.context < most_counted &&
         call.grid.count() < most_counted;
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
    if (can_stream(device, call) && call.n <= max_vector_columns) {
      const bool is_plain_column = call.n == 1 && call.activations.format == Format::f32 &&
                                   has_aligned_rows(call.activations, call.k);
      return is_plain_column ? MulMatPath::stream_dp4a : MulMatPath::stream_mma;
    }
    // Tiles pay for their staging only with several columns, or many rows.
    const bool small = call.n <= 3 && call.m < 256;
    if (tensor_cores && !small && call.n <= 32) return MulMatPath::mma_int8;
    if (call.n <= max_vector_columns)
      return device.has_dp4a() ? MulMatPath::vector_dp4a : MulMatPath::vector_bytes;
  }
  if (!is_quantized(format) && call.n <= (tensor_cores ? 4 : max_vector_columns))
    return call.n == 1 && has_half_rows(call) ? MulMatPath::vector_half : MulMatPath::vector_float;
  if (tensor_cores && call.n <= max_vector_columns && has_half_rows(call))
    return MulMatPath::mma_f16;
  if (!tensor_cores) return MulMatPath::cublas_f32;
  return format == Format::bf16 ? MulMatPath::cublas_bf16 : MulMatPath::cublas_f16;
}

const char* path_name(MulMatPath path) {
  constexpr std::array names = {"vector-dp4a", "vector-bytes", "vector-float", "vector-half",
                                "stream-dp4a", "stream-mma",   "mma-int8",     "mma-f16",
                                "cublas-f16",  "cublas-bf16",  "cublas-f32"};
  return names[static_cast<size_t>(path)];
}

RoutedPath plan_mul_mat_id(const DeviceTraits& device, const MulMatIdCall& call) {
  if (!is_quantized(call.weights.format) || call.activations.format != Format::f32 ||
      !has_aligned_rows(call.activations, call.k) || call.k >= most_counted / 2 ||
      call.columns() * call.m >= most_counted)
    return RoutedPath::plain;
  // Sorting pays once experts are used several times each.
  const bool shares_experts = call.columns() > std::max<int64_t>(call.experts, 32);
  return shares_experts && device.has_tensor_cores() && call.experts <= most_sorted_experts &&
                 device.shared_bytes >= expert_tiles_shared_bytes
             ? RoutedPath::expert_tiles
             : RoutedPath::vector;
}

AttentionPlan plan_attention(const DeviceTraits& device, const AttentionCall& call) {
  if (!device.has_tensor_cores() || !has_half_cache(call)) return {};
  const int64_t queries = call.grid.rows * call.sharing;
  // That kernel reads the mask in pairs.
  const bool many = device.has_warpgroups && queries > 4 * few_queries_tile &&
                    call.key_size <= 128 && call.context % 2 == 0;
  const int64_t tiles = tiles_of(queries, many ? many_queries_tile : few_queries_tile);
  const int64_t step = many ? many_queries_keys : few_queries_keys;
  const int64_t all_tiles = call.grid.count() / queries * tiles;
  const int64_t steps = tiles_of(call.context, step);
  // A second block on each SM keeps more loads in flight, which pays only for a long cache.
  const bool doubles = !many && all_tiles * steps > int64_t{8} * device.sm_count;
  const int64_t room = int64_t{device.sm_count} * (doubles ? 2 : 1);
  const int64_t part_keys = step * tiles_of(steps, std::max<int64_t>(room / all_tiles, 1));
  const int64_t parts = tiles_of(call.context, part_keys);
  return {many ? AttentionPath::many_queries : AttentionPath::few_queries,
          static_cast<int>(call.grid.batches / call.sharing),
          static_cast<int>(tiles),
          static_cast<int>(parts),
          static_cast<int>(part_keys),
          static_cast<unsigned>(all_tiles * parts)};
}

const char* path_name(const AttentionPlan& plan) {
  if (plan.path == AttentionPath::plain) return "plain";
  if (plan.path == AttentionPath::few_queries)
    return plan.parts > 1 ? "few-queries-split" : "few-queries";
  return plan.parts > 1 ? "many-queries-split" : "many-queries";
}

int plan_rms_norm(const RmsNormCall& call) {
  if (call.lanes % 4 != 0 || !rows_start_aligned(call.values) || !rows_start_aligned(call.out) ||
      call.grid.count() >= most_counted)
    return 0;
  for (const int threads : {warp_size, 256, 512, 1024}) {
    if (call.lanes <= int64_t{threads} * norm_lanes_per_thread) return threads;
  }
  return 0;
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
  const int64_t needed = tiles_of(items, items_per_block);
  return static_cast<unsigned>(
      std::clamp<int64_t>(needed, 1, int64_t{device.sm_count} * blocks_per_sm));
}

std::vector<RowRange> split_rows(int64_t rows, const std::vector<double>& shares) {
  const int64_t tiles = tiles_of(rows, split_tile_rows);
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
