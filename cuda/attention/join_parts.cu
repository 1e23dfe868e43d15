// Joins what thread blocks found in their parts of the keys. A warp takes 16 lanes of one query,
// and each of its eight groups of threads takes every eighth part.

#include "cuda/attention/tiles.cuh"

namespace test_ops::kernels {
namespace {

constexpr int join_threads = 64;
constexpr int parts_at_a_time = 4;

__global__ void __launch_bounds__(join_threads)
    join_parts(AttentionCall call, AttentionParts parts, int count) {
  const auto width = static_cast<unsigned>(call.value_size / 4);
  const unsigned slot = (blockIdx.x * join_threads + threadIdx.x) / warp_size * 4 + warp_lane() % 4;
  const unsigned row = slot / width;
  const int64_t rows = call.grid.count();
  wait_for_earlier_kernel();
  let_next_kernel_start();
  const float sink = call.sink_of(row);
  PartialSums joined;
  for (int first = warp_lane() / 4; first < count; first += 8 * parts_at_a_time) {
    joined = join_all<parts_at_a_time + 1>([&](int i) {
      const int part = first + 8 * i;
      if (i == parts_at_a_time) return joined;
      if (part >= count) return PartialSums{};
      const float2 total = reinterpret_cast<const float2*>(parts.totals)[part * rows + row];
      return PartialSums{reinterpret_cast<const float4*>(parts.sums)[part * rows * width + slot],
                         {total.x, total.y}};
    });
  }
  const auto over_groups = [](float value, auto combine) {
#pragma unroll
    for (int distance = 4; distance < warp_size; distance *= 2)
      value = combine(value, __shfl_xor_sync(whole_warp, value, distance));
    return value;
  };
  joined.sums = joined.times(joined.total.raise_to(over_groups(joined.total.level, Larger{})));
  joined.total.sum = over_groups(joined.total.sum, Add{});
  joined.sums = {over_groups(joined.sums.x, Add{}), over_groups(joined.sums.y, Add{}),
                 over_groups(joined.sums.z, Add{}), over_groups(joined.sums.w, Add{})};
  if (warp_lane() < 4)
    reinterpret_cast<float4*>(call.out)[slot] = joined.times(joined.total.finish(sink));
}

}  // namespace

void launch_join(Device& device, const AttentionCall& call, const AttentionPlan& plan,
                 const AttentionParts& parts) {
  const int64_t threads = call.grid.count() * call.value_size / 16 * warp_size;
  start_early(device, join_parts, static_cast<unsigned>(threads / join_threads), join_threads, 0,
              call, parts, plan.parts);
}

}  // namespace test_ops::kernels
