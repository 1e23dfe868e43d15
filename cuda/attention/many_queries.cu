// Attention for prompts, on sm_90a. Two groups of four warps take 64 queries each through the same
// tiles of 128 keys. One group's soft-max runs while the other has the tensor cores.

#include "cuda/attention/cache_map.hpp"
#include "cuda/attention/tiles.cuh"
#include "cuda/attention/warpgroup.cuh"
#include "cuda/bulk_copy.cuh"

namespace test_ops::kernels {
namespace {

constexpr int group_queries = many_queries_tile / 2;
constexpr int group_threads = 4 * warp_size;
constexpr int panel_alignment = 1024;

template <int Size>
struct Panels {
  static constexpr int count = Size / panel_lanes;
  /// Of each group: the low parts, then the high ones.
  uint4 queries[2][2][count][group_queries][8];
  /// Two stages of keys, then two of values.
  uint4 cache[2][2][count][many_queries_keys][8];
};

struct CacheMaps {
  CUtensorMap of[2];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

enum CacheSide { key_side, value_side };

struct Stages {
  CopyBarrier filled[2][2];
  unsigned readers_done[2][2];
};

/// Keeps two tiles of keys and two of values on their way.
template <int Size>
struct CacheFeed {
  const CacheMaps& maps;
  const QueryTile& tile;
  Panels<Size>& panels;
  Stages& stages;

  __device__ void request(int side, int step) const {
    const int key = tile.first_key + step * many_queries_keys;
    if (key >= tile.end_key) return;
    CopyBarrier& filled = stages.filled[side][step % 2];
    filled.arrive_and_expect(sizeof panels.cache[0][0]);
#pragma unroll
    for (int panel = 0; panel < Panels<Size>::count; ++panel) {
      filled.start_box_copy(panels.cache[side][step % 2][panel], &maps.of[side],
                            {panel * panel_lanes, key, tile.cache_head, tile.batch});
    }
  }

  __device__ uint64_t await(int side, int step) const {
    stages.filled[side][step % 2].wait_for_phase(step / 2);
    return describe_panel(panels.cache[side][step % 2]);
  }

  /// The last warp to be done with a stage has it refilled.
  __device__ void release(int side, int step) const {
    constexpr unsigned last_warp = 2 * group_threads / warp_size - 1;
    if (warp_lane() == 0 && atomicInc(&stages.readers_done[side][step % 2], last_warp) == last_warp)
      request(side, step + 2);
    __syncwarp();
  }
};

/// A lane serves two queries, 8 apart. Of every 8 keys, or lanes of the output, it has one pair.
template <int Size>
class GroupAttention {
 public:
  __device__ GroupAttention(const AttentionCall& call, const CacheFeed<Size>& feed)
      : call_(call), feed_(feed) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const QueryCoordinates at = feed.tile.locate(call, own_query(i));
      mask_[i] = reinterpret_cast<const uint32_t*>(at.mask);
      slope_[i] = at.slope;
      dot_unit_[i] = stage_query(at.query, own_query(i) % group_queries);
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }

  __device__ void run() {
    // The second group starts half a step late, and then stays out of the first one's way.
    if (group_ == 1) asm volatile("bar.sync 1, 256;" ::: "memory");
    for (int step = 0, key = feed_.tile.first_key; key < feed_.tile.end_key;
         ++step, key += many_queries_keys) {
      float logits[64];
      start_dots(logits, feed_.await(key_side, step));
      uint32_t mask[32];
      load_mask(key, mask);
      await_products<0>(logits);
      if (group_ == 0 && step == 0) asm volatile("bar.arrive 1, 256;" ::: "memory");
      feed_.release(key_side, step);
      float kept[2];
      find_logits(logits, mask, kept);
      add_values(logits, kept, step);
      feed_.release(value_side, step);
    }
  }

  __device__ void store(const AttentionParts& parts) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      total_[i].sum = warp_reduce<4>(total_[i].sum, Add{});
      const QueryTile& tile = feed_.tile;
      if (!tile.has(call_, own_query(i))) continue;
      const auto [sums, factor] =
          tile.target(call_, parts, tile.locate(call_, own_query(i)), total_[i], pair_ == 0);
#pragma unroll
      for (int j = 0; j < Size / 8; ++j) {
        reinterpret_cast<float2*>(sums)[4 * j + pair_] = {factor * sums_[4 * j + 2 * i],
                                                          factor * sums_[4 * j + 2 * i + 1]};
      }
    }
  }

 private:
  static constexpr int panel_count = Panels<Size>::count;

  __device__ static int own_query(int index) {
    return threadIdx.x / warp_size * 16 + warp_lane() / 4 + 8 * index;
  }

  /// Returns what a dot product of 1 stands for.
  __device__ float stage_query(const float* query, int row) const {
    float4 values[Size / 16];
    float largest = 0;
#pragma unroll
    for (int i = 0; i < Size / 16; ++i) {
      values[i] = reinterpret_cast<const float4*>(query)[4 * i + pair_];
      largest = fmaxf(largest, largest_of(values[i]));
    }
    const HalfRange range(warp_reduce<4>(largest, Larger{}));
#pragma unroll
    for (int i = 0; i < Size / 16; ++i) {
      const SplitPair front(range.up * values[i].x, range.up * values[i].y);
      const SplitPair back(range.up * values[i].z, range.up * values[i].w);
      const auto locate = [&](int part) {
        uint4& piece =
            feed_.panels.queries[group_][part][i / 4][row][(i % 4 * 2 + pair_ / 2) ^ row % 8];
        return reinterpret_cast<uint2*>(&piece) + pair_ % 2;
      };
      *locate(0) = {front.low, back.low};
      *locate(1) = {front.high, back.high};
    }
    return range.down;
  }

  /// The low parts come first, so that the truncation of a large sum does not meet them.
  __device__ void start_dots(float (&dots)[64], uint64_t keys) const {
    const uint64_t queries = describe_panel(feed_.panels.queries[group_]);
    begin_products();
#pragma unroll
    for (int i = 0; i < 2 * Size / 16; ++i) {
      const int panel = i / 4;
      multiply_panels(dots, queries + panel * group_queries * 8 + i % 4 * 2,
                      keys + panel % panel_count * many_queries_keys * 8 + i % 4 * 2, i > 0);
    }
    commit_products();
  }

  __device__ void load_mask(int first_key, uint32_t (&mask)[32]) const {
    constexpr uint32_t both_masked = 0xFC00FC00;
    const int first_pair = first_key / 2 + pair_;
    if (mask_[0] != nullptr && first_key + many_queries_keys <= feed_.tile.end_key) {
#pragma unroll
      for (int i = 0; i < 32; ++i) mask[i] = __ldg(mask_[i % 2] + first_pair + i / 2 * 4);
      return;
    }
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const int pair = first_pair + i / 2 * 4;
      mask[i] = 2 * pair >= feed_.tile.end_key ? both_masked
                : mask_[0] == nullptr          ? 0
                                               : __ldg(mask_[i % 2] + pair);
    }
  }

  __device__ void find_logits(float (&dots)[64], const uint32_t (&mask)[32], float (&kept)[2]) {
    float factors[2] = {dot_unit_[0] * call_.scale, dot_unit_[1] * call_.scale};
    if (call_.softcap != 0) {
#pragma unroll
      for (int i = 0; i < 64; ++i) dots[i] = tanhf(dots[i] * (factors[i / 2 % 2] / call_.softcap));
      factors[0] = factors[1] = call_.softcap;
    }
    float largest[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      const __half2 pair = pair_of(mask[i / 2]);
      const float bias = i % 2 == 0 ? __low2float(pair) : __high2float(pair);
      dots[i] = fmaf(slope_[i / 2 % 2], bias, factors[i / 2 % 2] * dots[i]);
      largest[i % 4] = fmaxf(largest[i % 4], dots[i]);
    }
#pragma unroll
    for (int i = 0; i < 2; ++i)
      kept[i] =
          total_[i].admit(warp_reduce<4>(fmaxf(largest[2 * i], largest[2 * i + 1]), Larger{}));
  }

  __device__ void add_values(const float (&logits)[64], const float (&kept)[2], int step) {
    uint4 weights[16];
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const float first = total_[i % 2].add(logits[2 * i]);
      const SplitPair pair(first, total_[i % 2].add(logits[2 * i + 1]));
      (&weights[i / 4].x)[i % 4] = pair.low;
      (&weights[8 + i / 4].x)[i % 4] = pair.high;
    }
    const uint64_t values = feed_.await(value_side, step);
    float terms[panel_count][32];
    begin_products();
#pragma unroll
    for (int i = 0; i < 16; ++i) {
#pragma unroll
      for (int panel = 0; panel < panel_count; ++panel)
        weigh_panel(terms[panel], weights[i], values + (panel * many_queries_keys + i % 8 * 16) * 8,
                    i > 0);
    }
    commit_products();
#pragma unroll
    for (int panel = 0; panel < panel_count; ++panel) await_products<0>(terms[panel]);
#pragma unroll
    for (int i = 0; i < Size / 2; ++i)
      sums_[i] = kept[i / 2 % 2] * sums_[i] + terms[i / 32][i % 32];
  }

  const AttentionCall& call_;
  const CacheFeed<Size>& feed_;
  // Through a shuffle, so that the compiler knows it to be the same in a whole warp.
  int group_ = __shfl_sync(whole_warp, threadIdx.x / group_threads, 0);
  int pair_ = warp_lane() % 4;
  const uint32_t* mask_[2];
  float slope_[2];
  float dot_unit_[2];
  WeightTotal total_[2];
  float sums_[Size / 2] = {};
};

#endif

template <int Size>
__global__ void __launch_bounds__(2 * group_threads, 1)
    attend_with_many_queries(const __grid_constant__ CacheMaps maps, AttentionCall call,
                             AttentionPlan plan, AttentionParts parts) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ uint8_t panel_memory[];
  __shared__ Stages stages;
  const auto padding = -__cvta_generic_to_shared(panel_memory) % panel_alignment;
  const QueryTile tile(call, plan, many_queries_tile);
  const CacheFeed<Size> feed{maps, tile, *reinterpret_cast<Panels<Size>*>(panel_memory + padding),
                             stages};
  wait_for_earlier_kernel();
  let_next_kernel_start();
  for (int i = 0; threadIdx.x == 0 && i < 4; ++i) {
    stages.readers_done[i % 2][i / 2] = 0;
    stages.filled[i % 2][i / 2].start(1);
    feed.request(i % 2, i / 2);
  }
  GroupAttention<Size> attention(call, feed);
  __syncthreads();
  attention.run();
  attention.store(parts);
#else
  // The planner looks at what was compiled, and never comes here.
  static_assert(group_queries > 0);
  __trap();
#endif
}

template <int Size>
void start_groups(Device& device, const AttentionCall& call, const AttentionPlan& plan,
                  const AttentionParts& parts) {
  constexpr int shared_bytes = sizeof(Panels<Size>) + panel_alignment;
  allow_shared_bytes(attend_with_many_queries<Size>, shared_bytes);
  const CacheMaps maps{{map_cache(call, call.keys, many_queries_keys),
                        map_cache(call, call.values, many_queries_keys)}};
  start_early(device, attend_with_many_queries<Size>, plan.blocks, 2 * group_threads, shared_bytes,
              maps, call, plan, parts);
}

}  // namespace

bool has_warpgroup_code() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, attend_with_many_queries<64>), "loading the kernels");
  // For any other architecture the kernel is empty.
  return attributes.sharedSizeBytes > 0;
}

void launch_many_queries(Device& device, const AttentionCall& call, const AttentionPlan& plan,
                         const AttentionParts& parts) {
  (call.key_size == 64 ? start_groups<64> : start_groups<128>)(device, call, plan, parts);
}

}  // namespace test_ops::kernels
