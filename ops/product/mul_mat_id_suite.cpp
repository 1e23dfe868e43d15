// The MUL_MAT_ID cases of each suite. Each rule hunts one kind of bug.

#include "ops/product/mul_mat_id.hpp"

namespace test_ops {
namespace {

class MulMatIdRules {
 public:
  explicit MulMatIdRules(const SuiteRequest& request)
      : request_(request), families_(kernel_families(request)) {}

  std::vector<MulMatId> build() {
    if (request_.size == SuiteSize::timing) {
      for (const int64_t tokens : {1, 64}) add(type_named("q4_K"), {32, 4}, 768, tokens, 2048);
      add(type_named("q4_K"), {32, 4}, 768, 512, 2048);
      return cases_;
    }
    if (request_.size == SuiteSize::classic) {
      for (const Type& type : families_) {
        for (const int64_t tokens : {1, 4, 17, 32, 129}) {
          for (const Pair experts : {Pair{4, 1}, {4, 4}, {8, 2}})
            add(type, experts, 32, tokens, 256);
        }
      }
      return cases_;
    }
    for (const Type& type : families_) {
      for (const int64_t tokens : {1, 19}) add(type, {5, 3}, 32, tokens, 256);
    }
    if (request_.size == SuiteSize::quick) return cases_;
    every_type();
    token_counts();
    expert_counts();
    launch_limits();
    sliced_experts();
    large_activations();
    return cases_;
  }

 private:
  /// `experts` is how many there are, and how many a token uses.
  MulMatId& add(const Type& type, Pair experts, int64_t m, int64_t n, int64_t k) {
    return cases_.emplace_back(MulMatId{type, Type{}, experts[0], experts[1], broadcast_.next(), m,
                                        n, whole_blocks(type, k)});
  }

  /// Vector and tiled paths, with whole and ragged tiles of rows and an odd count of blocks.
  void every_type() {
    for (const Type& type : request_.types) {
      for (const int64_t tokens : {1, 3, 9, 40}) {
        add(type, {4, 2}, 32, tokens, 256);
        add(type, {5, 3}, tokens == 9 ? 129 : 7, tokens,
            3 * std::max<int64_t>(type.block_size, 11));
      }
    }
    for (const Type& type : families_) {
      for (const int64_t tokens : {1, 20}) {
        add(type, {4, 2}, 8, tokens, 2880);
        add(type, {4, 2}, 32, tokens, 64).type_b = type_named("f16");
      }
    }
  }

  /// Kernels hand over on the tokens, and on those of one expert, which skewed routing makes equal.
  void token_counts() {
    RoundRobin<Pair> experts({{4, 1}, {8, 2}, {3, 3}, {16, 4}, {7, 6}});
    RoundRobin<int64_t> rows({32, 19, 8});
    for (const Type& type : families_) {
      for (const int64_t tokens : tile_edges(512, true))
        add(type, experts.next(), tokens > 129 ? 8 : rows.next(), tokens, 64);
    }
  }

  /// The counts of real models, and past what 8 bits hold.
  void expert_counts() {
    RoundRobin<Type> types(families_);
    for (const Pair experts : {Pair{1, 1},
                               {2, 2},
                               {16, 16},
                               {32, 4},
                               {33, 32},
                               {60, 4},
                               {64, 6},
                               {128, 8},
                               {160, 6},
                               {257, 8},
                               {384, 8},
                               {512, 10}}) {
      for (const int64_t tokens : {1, 2, 9, 33})
        add(types.next(), experts, experts[0] > 64 ? 4 : 32, tokens, 64);
    }
  }

  void sliced_experts() {
    for (const Type& type : families_) {
      for (const int64_t tokens : {1, 3, 19}) add(type, {4, 2}, 32, tokens, 64).m_v = 40;
    }
  }

  /// The activations of some models pass 65,504, and these types need no f16 copy or sum of them.
  void large_activations() {
    for (const char* name : {"f32", "bf16", "q8_0", "q6_K"}) {
      for (const int64_t tokens : {1, 3, 40})
        add(type_named(name), {4, 2}, 32, tokens, 256).amax = 1e5F;
    }
  }

  /// One dimension is large and the others tiny.
  void launch_limits() {
    for (const char* name : {"f16", "q4_0"}) {
      const Type& type = type_named(name);
      for (const int64_t size : {1025, 65537}) {
        add(type, {2, 1}, 2, size, 32);
        add(type, {2, 1}, size, 2, 32);
      }
      add(type, {1025, 2}, 2, 9, 32);
    }
  }

  const SuiteRequest& request_;
  Types families_;
  RoundRobin<bool> broadcast_{{false, true, true, false, true}};
  std::vector<MulMatId> cases_;
};

}  // namespace

std::vector<MulMatId> MulMatId::suite(const SuiteRequest& request) {
  return MulMatIdRules(request).build();
}

}  // namespace test_ops
