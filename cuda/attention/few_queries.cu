// Attention for decoding. A warp takes 8 queries through 16 keys at a time, straight from global
// memory. Their high parts are the upper rows of each product, and their low parts the lower ones.

#include "cuda/attention/tiles.cuh"

namespace test_ops::kernels {
namespace {

constexpr int attending_warps = few_queries_keys / 16;

#if __CUDA_ARCH__ >= 800

/// Lane 4 * query + part serves one query. The order of a dot product's terms is free, so each lane
/// takes those that it can load in one piece.
template <int Size>
class WarpAttention {
 public:
  __device__ WarpAttention(const AttentionCall& call, const QueryCoordinates& at, int end_key)
      : call_(call), at_(at), end_key_(end_key) {}

  __device__ void run(int first_key) {
    // All the first loads are in flight before any is used.
    float4 query[Size / 16];
#pragma unroll
    for (int i = 0; i < Size / 16; ++i)
      query[i] = reinterpret_cast<const float4*>(at_.query)[i / 2 * 8 + 2 * part_ + i % 2];
    load_keys(first_key);
    load_values(first_key);
    split_query(query);
    for (int key = first_key; key < end_key_; key += few_queries_keys) {
      const bool more = key + few_queries_keys < end_key_;
      float weights[4];
      find_logits(key, weights);
      if (more) load_keys(key + few_queries_keys);
      const float kept = total_.admit(warp_reduce<4>(
          fmaxf(fmaxf(weights[0], weights[1]), fmaxf(weights[2], weights[3])), Larger{}));
#pragma unroll
      for (float& weight : weights) weight = total_.add(weight);
      add_values(weights, kept);
      if (more) load_values(key + few_queries_keys);
    }
  }

  /// Into the Size / 4 entries of this lane's query.
  __device__ void store(float4* sums, float2& total) const {
#pragma unroll
    for (int i = 0; i < Size / 16; ++i) {
      const float* four = sums_ + 4 * i;
      sums[i / 4 * 16 + part_ * 4 + i % 4] = {four[0], four[1], four[2], four[3]};
    }
    const float sum = warp_reduce<4>(total_.sum, Add{});
    if (part_ == 0) total = {total_.level, sum};
  }

 private:
  /// Of the four keys of a step whose logits this lane gets.
  __device__ int own_key(int first_key, int index) const {
    return first_key + index / 2 * 8 + 2 * part_ + index % 2;
  }

  __device__ const uint4* row_at(const uint8_t* first, int64_t stride, int key) const {
    return reinterpret_cast<const uint4*>(first + min(key, end_key_ - 1) * stride);
  }

  __device__ void split_query(const float4 (&values)[Size / 16]) {
    float largest = 0;
#pragma unroll
    for (const float4& four : values) largest = fmaxf(largest, largest_of(four));
    const HalfRange range(warp_reduce<4>(largest, Larger{}));
    dot_unit_ = range.down;
#pragma unroll
    for (int i = 0; i < Size / 16; ++i) {
      const SplitPair front(range.up * values[i].x, range.up * values[i].y);
      const SplitPair back(range.up * values[i].z, range.up * values[i].w);
      query_[i] = {front.high, front.low, back.high, back.low};
    }
  }

  __device__ void load_keys(int first_key) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint4* row = row_at(at_.keys, call_.keys.row, first_key + 8 * half + group_);
#pragma unroll
      for (int i = 0; i < Size / 32; ++i) keys_[half][i] = row[4 * i + part_];
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int key = min(own_key(first_key, i), end_key_ - 1);
      mask_[i] = at_.mask == nullptr ? 0 : read<uint16_t>(at_.mask + 2 * int64_t{key});
    }
  }

  __device__ void load_values(int first_key) {
#pragma unroll
    for (int key = 0; key < 4; ++key) {
      const uint4* row = row_at(at_.values, call_.values.row, own_key(first_key, key));
#pragma unroll
      for (int i = 0; i < Size / 64; ++i) values_[key][i] = row[8 * i + group_];
    }
  }

  __device__ void find_logits(int first_key, float (&logits)[4]) const {
    float dots[2][2][4] = {};
#pragma unroll
    for (int i = 0; i < Size / 32; ++i) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        multiply_halves(dots[half][0], query_[2 * i], {keys_[half][i].x, keys_[half][i].y});
        multiply_halves(dots[half][1], query_[2 * i + 1], {keys_[half][i].z, keys_[half][i].w});
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto& [even, odd] = dots[i / 2];
      const float dot = (even[i % 2] + odd[i % 2]) + (even[2 + i % 2] + odd[2 + i % 2]);
      const float logit = call_.score(dot_unit_ * dot) + at_.slope * widen_half(mask_[i]);
      logits[i] = own_key(first_key, i) < end_key_ ? logit : -INFINITY;
    }
  }

  __device__ void add_values(const float (&weights)[4], float kept) {
    const SplitPair front(weights[0], weights[1]);
    const SplitPair back(weights[2], weights[3]);
#pragma unroll
    for (int i = 0; i < Size / 8; ++i) {
      const auto lane_of_two = [&](int key) {
        const auto word = [&](const uint4& piece) { return (&piece.x)[i % 8 / 2]; };
        return __byte_perm(word(values_[key][i / 8]), word(values_[key + 1][i / 8]),
                           i % 2 == 0 ? 0x5410 : 0x7632);
      };
      float terms[4] = {};
      multiply_halves(terms, {front.high, front.low, back.high, back.low},
                      {lane_of_two(0), lane_of_two(2)});
#pragma unroll
      for (int column = 0; column < 2; ++column) {
        float& sum = sums_[i / 8 * 16 + column * 8 + i % 8];
        sum = kept * sum + (terms[column] + terms[2 + column]);
      }
    }
  }

  const AttentionCall& call_;
  const QueryCoordinates& at_;
  int end_key_;
  int group_ = warp_lane() / 4;
  int part_ = warp_lane() % 4;
  float dot_unit_;
  uint4 query_[Size / 16];
  uint4 keys_[2][Size / 32];
  uint4 values_[4][Size / 64];
  uint16_t mask_[4];
  WeightTotal total_;
  /// Runs of 16 lanes, 64 apart.
  float sums_[Size / 4] = {};
};

#endif

template <int Size>
__global__ void __launch_bounds__(attending_warps* warp_size, 2)
    attend_with_few_queries(AttentionCall call, AttentionPlan plan, AttentionParts parts) {
#if __CUDA_ARCH__ >= 800
  constexpr int width = Size / 4;
  __shared__ float4 sums[attending_warps][few_queries_tile][width + 1];
  __shared__ float2 totals[attending_warps][few_queries_tile];
  const QueryTile tile(call, plan, few_queries_tile);
  const int warp = threadIdx.x / warp_size;
  const int own_query = warp_lane() / 4;
  const QueryCoordinates at = tile.locate(call, own_query);
  wait_for_earlier_kernel();
  let_next_kernel_start();
  WarpAttention<Size> attention(call, at, tile.end_key);
  attention.run(tile.first_key + 16 * warp);
  attention.store(sums[warp][own_query], totals[warp][own_query]);
  __syncthreads();
  if (!tile.has(call, own_query)) return;
#pragma unroll
  for (int i = 4 * warp + warp_lane() % 4; i < width; i += 4 * attending_warps) {
    const PartialSums joined = join_all<attending_warps>([&](int other) {
      const float2 total = totals[other][own_query];
      return PartialSums{sums[other][own_query][i], {total.x, total.y}};
    });
    const SumsTarget target = tile.target(call, parts, at, joined.total, i == 0);
    reinterpret_cast<float4*>(target.sums)[i] = joined.times(target.factor);
  }
#else
  // The planner looks at what was compiled, and never comes here.
  __trap();
#endif
}

}  // namespace

void launch_few_queries(Device& device, const AttentionCall& call, const AttentionPlan& plan,
                        const AttentionParts& parts) {
  auto* kernel = call.key_size == 64    ? attend_with_few_queries<64>
                 : call.key_size == 128 ? attend_with_few_queries<128>
                                        : attend_with_few_queries<256>;
  start_early(device, kernel, plan.blocks, attending_warps * warp_size, 0, call, plan, parts);
}

}  // namespace test_ops::kernels
