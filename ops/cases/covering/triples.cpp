#include "ops/cases/covering/triples.hpp"

#include <utility>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/cases/covering/array.hpp"
#include "ops/cases/covering/pairs.hpp"
#include "ops/product/mul_mat_id.hpp"

namespace test_ops {
namespace {

/// Factors are applied in the order in which they were added. The first level of each is its
/// cheapest.
template <Parameters P>
class Triples {
 public:
  using Change = std::function<void(P&)>;

  void add(const std::vector<Change>& levels) {
    add_levels(levels.size(),
               [levels](P& op, size_t level, size_t /*turn*/) { levels[level](op); });
  }

  template <typename Value>
  void add(Value P::*member, const std::vector<std::type_identity_t<Value>>& values) {
    add_levels(values.size(),
               [=](P& op, size_t level, size_t /*turn*/) { op.*member = values[level]; });
  }

  /// Each level is a class, whose members take turns.
  void add_sizes(int64_t P::*member, const std::vector<Sizes>& classes) {
    add_levels(classes.size(), [=](P& op, size_t level, size_t turn) {
      op.*member = classes[level][turn % classes[level].size()];
    });
  }

  /// A change that all cases get at this point.
  void then(const Change& change) { add({change}); }

  std::vector<Case> cases(double most_work, double usual_work) const {
    const LevelChoices first(counts_.size());
    const auto cost = [&](const CoveringRow& row) { return work_if_judged(case_of(row.levels)); };
    std::vector<Case> result = {case_of(first)};
    for (const CoveringRow& row : covering_rows({counts_, 3, {first}, cost, most_work, usual_work}))
      result.emplace_back(case_of(row.levels));
    return result;
  }

 private:
  using Setter = std::function<void(P&, size_t level, size_t turn)>;

  void add_levels(size_t count, Setter setter) {
    counts_.push_back(count);
    setters_.push_back(std::move(setter));
  }

  P case_of(const LevelChoices& levels) const {
    size_t turn = 0;
    for (const size_t level : levels) turn = (turn * 31 + level) % 10007;
    P op;
    for (size_t i = 0; i < levels.size(); ++i) setters_[i](op, levels[i], turn / (i + 1));
    return op;
  }

  std::vector<size_t> counts_;
  std::vector<Setter> setters_;
};

/// The type, and the three sizes of a product.
template <typename P>
void add_product_factors(Triples<P>& triples, const Types& types) {
  triples.add(&P::type_a, types);
  // Repacked weights need whole groups of rows.
  triples.add_sizes(&P::m, {{1, 3, 7}, {16, 32, 48}, {33, 67, 129}, {128, 144, 272}});
  // Each class of columns has another kernel in some backend.
  triples.add_sizes(&P::n, {{1}, {2, 3}, {4, 5, 8}, {9, 13, 16}, {17, 32, 45}, {65, 131, 260}});
  triples.add_sizes(&P::k, {{1, 33, 70}, {128, 256}, {544, 768, 1025}, {2048, 2304}});
  triples.then([](P& op) { op.k = whole_blocks(op.type_a, op.k); });
}

std::vector<Case> product_triples(const Types& types) {
  Triples<MulMat> triples;
  add_product_factors(triples, types);
  triples.add(
      {[](MulMat& /*op*/) {}, [](MulMat& op) { op.bs[0] = 2; }, [](MulMat& op) { op.nr[0] = 3; }});
  triples.add(
      {[](MulMat& /*op*/) {}, [](MulMat& op) { op.bs[1] = 3; }, [](MulMat& op) { op.nr[1] = 2; }});
  triples.add({[](MulMat& /*op*/) {},
               [](MulMat& op) {
                 op.per = {0, 2, 1, 3};
               },
               [](MulMat& op) {
                 op.per = {0, 1, 3, 2};
               },
               [](MulMat& op) {
                 op.per = {0, 3, 2, 1};
               },
               [](MulMat& op) { op.k_v = op.k + whole_blocks(op.type_a, 32); }});
  triples.add({[](MulMat& /*op*/) {}, [](MulMat& op) { op.prec = Precision::f32; }});
  std::vector<Case> cases = triples.cases(2e8, 1e7);
  // Dense weights also get a factor of their own for the activations' type.
  for (size_t i = 0, count = cases.size(); i < count; ++i) {
    MulMat op = *cases[i].get<MulMat>();
    op.type_b = op.type_a;
    if (op.type_a.name == "f16") cases.emplace_back(op);
  }
  return cases;
}

std::vector<Case> routed_triples(const Types& types) {
  Triples<MulMatId> triples;
  add_product_factors(triples, types);
  const auto routing = [](int64_t experts, int64_t used) {
    return [=](MulMatId& op) { op.n_mats = experts, op.n_used = used; };
  };
  triples.add({routing(2, 1), routing(2, 2), routing(8, 3), routing(40, 4)});
  triples.add(&MulMatId::b, {false, true});
  return triples.cases(3e8, 1e7);
}

std::vector<Case> attention_triples() {
  using Attention = FlashAttnExt;
  Triples<Attention> triples;
  std::vector<Triples<Attention>::Change> heads;
  for (const Pair& sizes : {Pair{40, 40},
                            {64, 64},
                            {72, 72},
                            {80, 80},
                            {96, 96},
                            {112, 112},
                            {128, 128},
                            {192, 128},
                            {256, 256},
                            {320, 256},
                            {512, 512},
                            {576, 512}}) {
    heads.emplace_back([=](Attention& op) { op = {.hsk = sizes[0], .hsv = sizes[1], .nh = 1}; });
  }
  triples.add(heads);
  std::vector<Triples<Attention>::Change> caches;
  for (const char* name : {"f16", "f32", "bf16", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl"})
    caches.emplace_back(
        [&type = type_named(name)](Attention& op) { op.type_k = op.type_v = type; });
  triples.add(caches);
  triples.add_sizes(&Attention::nb, {{1}, {2}, {3, 4}, {5, 8}, {9, 16}, {17, 32}, {33, 64, 75}});
  // GPU kernels have their fastest paths for caches that are multiples of 256.
  triples.add_sizes(&Attention::kv, {{7, 49, 113}, {256}, {257, 320}, {512, 1024}});
  triples.add(&Attention::nr23, {{1, 1}, {1, 2}, {2, 1}, {3, 1}, {4, 1}, {8, 1}, {16, 1}, {20, 1}});
  triples.add(&Attention::nh, {1, 2});
  triples.add({[](Attention& /*op*/) {}, [](Attention& op) { op.mask = false; },
               [](Attention& op) { op.max_bias = 8; }});
  triples.add(&Attention::sinks, {false, true});
  triples.add(&Attention::logit_softcap, {0, 10});
  triples.then([](Attention& op) { op.v_is_view_of_k = op.hsk == 576; });
  triples.add(&Attention::prec, {Precision::f32, Precision::usual});
  triples.add({[](Attention& /*op*/) {}, [](Attention& op) { op.kv_view = false; },
               [](Attention& op) {
                 op.permute = {0, 2, 1, 3};
               }});
  std::vector<Case> cases = triples.cases(1e8, 1e7);
  // A kernel with a soft cap is compiled apart. Where it is missing or crashes, the other triples
  // of its case must still run.
  for (size_t i = 0, count = cases.size(); i < count; ++i) {
    Attention op = *cases[i].get<Attention>();
    if (std::exchange(op.logit_softcap, 0.0F) > 0) cases.emplace_back(op);
  }
  return cases;
}

}  // namespace

std::vector<Case> triples_of(const Recipe& op, const SuiteRequest& request) {
  if (op.name == MulMat::name) return product_triples(request.types);
  if (op.name == MulMatId::name) return routed_triples(request.types);
  return op.name == FlashAttnExt::name ? attention_triples() : std::vector<Case>{};
}

}  // namespace test_ops
