// The FLASH_ATTN_EXT cases of each suite. Each rule hunts one kind of bug.

#include <algorithm>

#include "ops/attention/flash_attn_ext.hpp"

namespace test_ops {
namespace {

using AttentionCases = std::vector<FlashAttnExt>;

/// Seven, which shares no factor with the other choices that take turns.
AttentionCases attention_features() {
  return {{},
          {.sinks = true},
          {.mask = false},
          {.logit_softcap = 10, .permute = {0, 2, 1, 3}, .own_scale = 0.0625F},
          {.max_bias = 8, .own_scale = 0.2F},
          {.prec = Precision::usual, .kv_view = false},
          {.sinks = true,
           .max_bias = 8,
           .logit_softcap = 30,
           .permute = {0, 2, 1, 3},
           .kv_view = false}};
}

class AttentionRules {
 public:
  explicit AttentionRules(const SuiteRequest& request) : request_(request) {}

  AttentionCases build() {
    if (request_.size == SuiteSize::timing) {
      for (const int64_t kv : {4096, 32768}) add({}, 128, {8, 4}, kv, 1);
      add({}, 128, {8, 4}, 4096, 512);
      return cases_;
    }
    if (request_.size == SuiteSize::classic) {
      classic();
      return cases_;
    }
    every_path();
    if (request_.size == SuiteSize::quick) return cases_;
    head_sizes();
    head_ratios();
    context_tails();
    query_tails();
    prompts();
    cache_types();
    layouts();
    long_contexts();
    wholly_masked_rows();
    launch_limits();
    for (const Type& type : request_.types) {
      if (is_new_float(type)) add_cache_type(type.name);
    }
    return cases_;
  }

 private:
  /// `heads` is how many the cache has, and how many heads of queries share each.
  FlashAttnExt& add(FlashAttnExt op, int64_t size, Pair heads, int64_t kv, int64_t queries) {
    op.hsk = op.hsv = size;
    op.nh = heads[0];
    op.nr23[0] = heads[1];
    op.kv = kv;
    op.nb = queries;
    return cases_.emplace_back(op);
  }

  /// For the rules that are not about head sizes. Models that cap their logits have heads of 128 or
  /// more, and a backend may have no such kernel for smaller ones.
  FlashAttnExt& add_small(const FlashAttnExt& op, Pair heads, int64_t kv, int64_t queries) {
    return add(op, op.logit_softcap > 0 ? 128 : 64, heads, kv, queries);
  }

  const Type& type_called(std::string_view name) const {
    const auto lent = std::ranges::find(request_.types, name, &Type::name);
    return lent != request_.types.end() ? *lent : type_named(name);
  }

  void cache_as(FlashAttnExt& op, std::string_view keys, std::string_view values) const {
    op.type_k = type_called(keys);
    op.type_v = type_called(values);
  }

  /// One that only some backends have, such as f8_e4m3.
  static bool is_new_float(const Type& type) {
    static const Codecs usual;
    return !type.quantized() && !usual.has(type);
  }

  void classic() {
    for (FlashAttnExt op : attention_features()) {
      op.own_scale = 0;
      for (const int64_t kv : {113, 512}) {
        for (const int64_t queries : {1, 3, 32})
          add_small(op, {2, queries == 3 ? 1 : 4}, kv, queries);
      }
      cache_as(add(op, 128, {2, 4}, 512, 3), "q8_0", "q8_0");
      add_small(op, {2, 4}, 113, 3).nr23[1] = 3;
    }
  }

  /// Kernels want a context of whole tiles for their vector and grouped paths.
  void every_path() {
    for (const FlashAttnExt& op : attention_features()) {
      add_small(op, {2, 3}, 256, 1);
      add_small(op, {2, 2}, 113, 9);
    }
    cache_as(add({}, 64, {2, 2}, 256, 1), "q8_0", "q8_0");
    cache_as(add({}, 64, {2, 2}, 256, 9), "q4_0", "q4_0");
    for (const Type& type : request_.types) {
      if (is_new_float(type)) cache_as(add({}, 64, {2, 2}, 256, 3), type.name, type.name);
    }
  }

  void head_sizes() {
    for (const int64_t size : {8, 33, 40, 64, 72, 80, 96, 112, 128, 256, 512}) {
      for (const int64_t queries : {1, 5, 33}) {
        add(features_.next(), size, {2, 1}, 113, queries);
        add({}, size, {1, queries > 5 ? 2 : 8}, 256, queries);
      }
    }
    // Latent attention.
    for (const Shape& sizes :
         {Shape{192, 128, 8}, {320, 256, 32}, {576, 512, 16}, {576, 512, 20}}) {
      for (const int64_t queries : {1, 3}) {
        FlashAttnExt& op =
            add({.v_is_view_of_k = sizes[0] > 192}, sizes[0], {1, sizes[2]}, 256, queries);
        op.hsv = sizes[1];
      }
    }
    add({}, 576, {1, 16}, 256, 1).hsv = 512;
  }

  /// Kernels take the heads that share a cache in groups of a power of two.
  void head_ratios() {
    for (const int64_t ratio : {2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 71}) {
      for (const int64_t queries : {1, 2, 3, 9}) {
        if (ratio * queries > 150) continue;
        add({.sinks = queries % 2 == 1}, 64, {2, ratio}, 256, queries);
        add(features_.next(), 128, {ratio > 8 ? 1 : 3, ratio}, 40, queries);
      }
    }
  }

  void context_tails() {
    RoundRobin<int64_t> few({2, 4, 8});
    for (const int64_t kv : tile_edges(1024, true)) {
      add_small(features_.next(), {2, 2}, kv, 1);
      add_small(features_.next(), {1, 2}, kv, few.next());
      add_small(features_.next(), {1, 1}, kv, 17);
    }
  }

  void query_tails() {
    for (const int64_t queries : tile_edges(128, true)) {
      add_small(features_.next(), {1, 1}, 70, queries);
      add({}, 64, {1, queries > 33 ? 2 : 4}, 256, queries);
    }
    // Only with many queries, or several batches, do kernels look for masked tiles to skip.
    add({}, 64, {1, 1}, 512, 1025);
    for (const int64_t queries : {1, 8, 33}) add({.nr23 = {1, 4}}, 64, {1, 2}, 768, queries);
  }

  /// Kernels have wide tiles for many queries, and split the keys if those are still too few.
  void prompts() {
    RoundRobin<int64_t> contexts({126, 128, 386, 640});
    for (const int64_t size : {64, 128, 256}) {
      for (FlashAttnExt op : attention_features()) {
        op.nr23[1] = op.sinks ? 2 : 1;
        if (size > 64 || op.logit_softcap == 0) add(op, size, {2, 3}, contexts.next(), 23);
      }
    }
    // Enough tiles to fill a large GPU, so that each block walks through several tiles of keys.
    for (const int64_t size : {64, 128}) add({}, size, {70, 1}, 642, 34);
  }

  void add_cache_type(std::string_view type) {
    for (const int64_t queries : {1, 2, 19}) {
      cache_as(add(features_.next(), 128, {2, 1}, 256, queries), type, type);
      cache_as(add_small(features_.next(), {2, 2}, 113, queries), type, type);
    }
    cache_as(add({}, 64, {1, 4}, 256, 1), type, "f16");
    cache_as(add({}, 128, {1, 4}, 256, 3), "q8_0", type);
    // A thread takes several blocks of a row only at the larger head sizes.
    for (const int64_t size : {96, 256, 512}) {
      for (const int64_t queries : {1, 9})
        cache_as(add({}, size, {1, 2}, 256, queries), type, type);
    }
  }

  /// The types that llama.cpp offers for its cache.
  void cache_types() {
    for (const char* type : {"f32", "bf16", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl"})
      add_cache_type(type);
    for (const Type& type : request_.thorough() ? request_.types : Types{}) {
      FlashAttnExt& op = add({}, 256, {2, 2}, 256, 3);
      op.type_k = op.type_v = type;
    }
  }

  /// All four dimensions are unequal, and each batch has its own mask.
  void layouts() {
    for (const Shape& permute : {Shape{0, 1, 2, 3}, {0, 2, 1, 3}, {0, 1, 3, 2}, {0, 3, 2, 1}}) {
      for (const bool kv_view : {false, true}) {
        for (const char* type : {"f16", "q8_0"}) {
          const FlashAttnExt op{
              .nr23 = {1, 3}, .sinks = kv_view, .permute = permute, .kv_view = kv_view};
          cache_as(add_small(op, {2, 2}, 256, 1), type, type);
          cache_as(add_small(op, {2, 2}, 37, 5), type, type);
        }
      }
    }
  }

  /// The keys are split among blocks, whose partial sums are joined afterwards.
  void long_contexts() {
    for (const int64_t kv : {2048, 4096, 4097, 8192, 16384}) {
      add({.sinks = true}, 64, {1, 2}, kv, 1);
      cache_as(add({}, 64, {1, 1}, kv, 2), "q8_0", "q8_0");
      if (kv <= 4097) add_small(features_.next(), {1, 2}, kv, 9);
    }
    add({.kv_view = false}, 64, {1, 2}, 65536 + 256, 1);
    if (!request_.thorough()) return;
    for (const int64_t queries : {1, 64}) add({}, 128, {2, 4}, 131072, queries);
  }

  /// Each kernel divides by its sum in a place of its own, and here that sum is zero.
  void wholly_masked_rows() {
    for (const bool sinks : {false, true}) {
      for (const int64_t kv : {49, 1024}) {
        for (const int64_t queries : {1, 3, 19, 64})
          add({.nr23 = {1, 2}, .sinks = sinks, .masked_rows = true}, 64, {1, 2}, kv, queries);
      }
    }
  }

  /// One dimension is large and the others tiny.
  void launch_limits() {
    for (const int64_t size : request_.thorough() ? Sizes{1025, 65537} : Sizes{1025}) {
      add({}, 40, {size, 1}, 2, 1);
      add({}, 40, {1, size}, 2, 1);
      add({}, 64, {1, 1}, 2, size);
      add({.nr23 = {1, size}}, 64, {1, 1}, 2, 1);
    }
  }

  const SuiteRequest& request_;
  RoundRobin<FlashAttnExt> features_{attention_features()};
  AttentionCases cases_;
};

}  // namespace

std::vector<FlashAttnExt> FlashAttnExt::suite(const SuiteRequest& request) {
  return AttentionRules(request).build();
}

}  // namespace test_ops
