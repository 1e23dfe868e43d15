#pragma once

#include "cuda/launch.hpp"
#include "cuda/split_float.cuh"
#include "cuda/threads.cuh"

// What the tensor-core kernels of attention share. A thread block takes a tile of the queries that
// use one cache, through one part of its keys.
namespace test_ops::kernels {

inline constexpr float log2_e = 1.44269504F;
/// Weights are this much too large, so that small ones stay within f16.
inline constexpr float weight_gain = 0x1p15F;

__device__ inline float two_to_the(float power) {
  float result = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(power));
  return result;
}

/// The sum of a query's weights so far, each relative to 2^level.
struct WeightTotal {
  // Finite, so that masked keys before the first open one give no NaN.
  float level = -3e38F;
  float sum = 0;

  /// Returns the factor for what was summed before.
  __device__ float raise_to(float other_level) {
    const float larger = fmaxf(level, other_level);
    const float kept = two_to_the(level - larger);
    level = larger;
    sum *= kept;
    return kept;
  }

  /// Rounded up, so that no weight passes weight_gain.
  __device__ float admit(float largest_logit) { return raise_to(__fmul_ru(largest_logit, log2_e)); }

  __device__ float add(float logit) {
    const float weight = weight_gain * two_to_the(fmaf(logit, log2_e, -level));
    sum += weight;
    return weight;
  }

  /// Returns the factor that turns the weighted sums into the output.
  __device__ float finish(float sink) {
    const float kept = admit(sink);
    add(sink);
    return sum == 0 ? 0 : kept / sum;
  }
};

/// Four lanes of a query's weighted sums, over some of the keys.
struct alignas(16) PartialSums {
  float4 sums{};
  WeightTotal total;

  __device__ float4 times(float factor) const {
    return {factor * sums.x, factor * sums.y, factor * sums.z, factor * sums.w};
  }
};

/// `read(i)` gives each. The level is found first, so that no step waits for the one before it.
template <int Count, typename Read>
__device__ PartialSums join_all(Read read) {
  PartialSums parts[Count];
  PartialSums joined;
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    parts[i] = read(i);
    joined.total.level = fmaxf(joined.total.level, parts[i].total.level);
  }
#pragma unroll
  for (const PartialSums& part : parts) {
    const float share = two_to_the(part.total.level - joined.total.level);
    const float4 sums = joined.sums;
    joined.total.sum += share * part.total.sum;
    joined.sums = {sums.x + share * part.sums.x, sums.y + share * part.sums.y,
                   sums.z + share * part.sums.z, sums.w + share * part.sums.w};
  }
  return joined;
}

/// Where a query's sums go, and what multiplies them on the way.
struct SumsTarget {
  float* sums;
  float factor;
};

struct QueryTile {
  int part;
  int first_query;
  int cache_head;
  int batch;
  int first_key;
  int end_key;

  __device__ QueryTile(const AttentionCall& call, const AttentionPlan& plan, int tile_queries) {
    const auto cache_heads = static_cast<unsigned>(plan.cache_heads);
    const unsigned cache = blockIdx.x / plan.tiles / plan.parts;
    first_query = blockIdx.x % plan.tiles * tile_queries;
    part = blockIdx.x / plan.tiles % plan.parts;
    cache_head = cache % cache_heads;
    batch = cache / cache_heads;
    first_key = part * plan.part_keys;
    end_key = min(first_key + plan.part_keys, static_cast<int>(call.context));
  }

  __device__ bool has(const AttentionCall& call, int query) const {
    return first_query + query < call.grid.rows * call.sharing;
  }

  /// The heads of a token are neighbours, since they share a row of the mask. Queries past the last
  /// repeat it.
  __device__ QueryCoordinates locate(const AttentionCall& call, int query) const {
    const auto sharing = static_cast<int>(call.sharing);
    const int index = min(first_query + query, static_cast<int>(call.grid.rows) * sharing - 1);
    return call.locate(index / sharing, cache_head * sharing + index % sharing, batch);
  }

  /// The output itself, unless the keys are in several parts.
  __device__ SumsTarget target(const AttentionCall& call, const AttentionParts& parts,
                               const QueryCoordinates& at, WeightTotal total,
                               bool stores_total) const {
    if (parts.sums == nullptr) return {at.out, total.finish(call.sink_of(at.out_row))};
    const int64_t row = part * call.grid.count() + at.out_row;
    if (stores_total) reinterpret_cast<float2*>(parts.totals)[row] = {total.level, total.sum};
    return {parts.sums + row * call.value_size, 1};
  }
};

}  // namespace test_ops::kernels
