// ARGSORT, TOP_K and the router of a mixture of experts.
#include <cmath>

#include "ops/cases/groups.hpp"
#include "ops/data/row_draws.hpp"
#include "ops/data/terms.hpp"
#include "ops/product/routing.hpp"
#include "ops/require.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

/// Exact rows have distinct neighbouring numbers, which a narrower comparison would tie. Hard rows
/// have ties, infinities, zeros of both signs, or come sorted. Stored seeds depend on these draws.
void draw_keys(const Sample& sample, bool ties) {
  const Profile profile = sample.draw.profile;
  Stream stream = sample.stream(0);
  sample.fill_rows(0, stream, [&](int64_t /*row*/, std::span<float> x) {
    const int64_t style = profile == Profile::hard ? stream.below(5) : -1;
    if (profile == Profile::exact) {
      const float first = stream.sign() * 0x1p22F;
      for (int64_t i = 0; i < std::ssize(x); ++i) {
        x[i] = first + static_cast<float>(i);
        std::swap(x[i], x[stream.below(i + 1)]);
      }
    }
    if (profile == Profile::extreme || profile == Profile::overflow) rescale(x, 0x1p100F);
    if (style == 0) mask_lanes(stream, x);
    if (style == 1) rescale(x, 1, -1e4F);
    if (style == 2) std::ranges::sort(x);
    if (style == 3) x[edge_biased_lane(stream, std::ssize(x))] = INFINITY;
    if (style == 4 || (ties && profile == Profile::uniform)) {
      for (float& value : x) value = std::copysign(nearest_integer(3 * value), value);
    }
  });
}

/// Kernels change their method as rows outgrow a thread block, and then its shared memory.
std::vector<Shape> shapes_to_rank(const SuiteRequest& request) {
  std::vector<Shape> shapes = edge_shapes(request);
  for (const int64_t length : around({2048, 16384})) shapes.push_back({length, 2, 1, 1});
  // Libraries sort one long row, a few and many in different ways.
  shapes.insert(shapes.end(), {{2049, 1, 1, 1}, {70001, 1, 1, 1}, {1025, 513, 1, 1}});
  return shapes;
}

struct Argsort {
  static constexpr std::string_view name = "ARGSORT";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{16, 10, 10, 10};
  int64_t order = 0;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            choice_field("order", order, ops::argsort.attributes[0].choices)};
  }

  Graph graph() const { return single_node(*this, {{type, ne}}); }

  static void generate(const Sample& sample) { draw_keys(sample, false); }

  static std::vector<Argsort> suite(const SuiteRequest& request) {
    SuiteCases<Argsort> cases{{{Type{}, {16, 5, 3, 2}, 0}, {Type{}, {60, 7, 1, 1}, 1}}};
    for (const Shape& shape : shapes_to_rank(request)) {
      cases.standard.push_back({Type{}, shape, 1});
      if (shape[0] > 2) cases.standard.push_back({Type{}, shape, 0});
    }
    cases.timing = {{Type{}, {65000, 16, 1, 1}, 1}};
    return cases.of(request);
  }
};

/// The indices of the k largest values of each row, in any order.
struct TopK {
  static constexpr std::string_view name = "TOP_K";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{16, 10, 10, 10};
  int64_t k = 4;
  /// Uniform data has ties too.
  bool ties = false;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            {"k", &k, Shown::always},
            {"ties", &ties}};
  }

  Graph graph() const { return single_node(*this, {{type, ne}}); }

  void generate(const Sample& sample) const { draw_keys(sample, ties); }

  static std::vector<TopK> suite(const SuiteRequest& request) {
    SuiteCases<TopK> cases{{{Type{}, {16, 5, 3, 2}}, {Type{}, {60, 7, 1, 1}, 9, true}}};
    RoundRobin<int64_t> counts({1, 2, 7, 40, 33, 513, 2048});
    for (const Shape& shape : shapes_to_rank(request)) {
      for (const bool tied : {false, true})
        cases.standard.push_back({Type{}, shape, std::min(counts.next(), shape[0]), tied});
    }
    cases.timing = {{Type{}, {65000, 16, 1, 1}, 40}};
    return cases.of(request);
  }
};

/// The weights of the experts that each token uses, and their numbers. The nodes are the ones that
/// llama.cpp builds, since backends look for just those.
struct Router {
  static constexpr std::string_view name = "TOPK_MOE";
  static constexpr Axes axes = row_axes;
  /// With `softmax_weight`, the soft max comes after the choice.
  enum Gating { softmax, sigmoid, softmax_weight, sqrt_softplus };
  static constexpr std::array<Choice, 4> gatings = {{{"softmax", softmax},
                                                     {"sigmoid", sigmoid},
                                                     {"softmax_weight", softmax_weight},
                                                     {"sqrt_softplus", sqrt_softplus}}};

  /// Experts and tokens.
  Shape ne{10, 5, 1, 1};
  int64_t n_expert_used = 1;
  /// The weights are divided by their sum.
  bool with_norm = false;
  /// A bias sways the choice, but not the weights.
  bool bias_probs = false;
  int64_t gating_func = softmax;
  /// Unless it is 0, the weights are multiplied by it.
  float scale_w = 0;

  Fields fields() {
    return {{"ne", ne, Shown::always},
            {"n_expert_used", &n_expert_used, Shown::always},
            {"with_norm", &with_norm},
            {"bias_probs", &bias_probs},
            choice_field("gating_func", gating_func, gatings),
            {"scale_w", &scale_w}};
  }

  View add_scores(Graph& graph, const View& logits) const {
    if (gating_func == softmax) return graph.apply("soft max", ops::soft_max, {logits});
    if (gating_func == sigmoid) return graph.apply("scores", ops::sigmoid, {logits});
    if (gating_func == softmax_weight) return logits;
    return graph.apply("scores", ops::sqrt, {graph.apply("softplus", ops::softplus, {logits})});
  }

  static View add_normalized(Graph& graph, const View& weights) {
    const View sum = graph.apply("sum", ops::sum_rows, {weights});
    // The least normal f16.
    graph.apply("sum", {ops::clamp, {sum}, {{"min", 0x1p-14F}, {"max", INFINITY}}}, true);
    return graph.apply("normalized", ops::div, {weights, sum});
  }

  Graph graph() const {
    require_choice("gating_func", gating_func, gatings);
    require(ne[2] == 1 && ne[3] == 1, "the last two dimensions must be 1");
    check_routing(ne[0], n_expert_used);
    const Shape rows = {n_expert_used, ne[1], 1, 1};
    const Shape columns = {1, n_expert_used, ne[1], 1};
    Graph result;
    const View scores = add_scores(result, result.add_input("logits", Type{}, ne));
    const View keys =
        bias_probs ? result.apply("biased scores", ops::add,
                                  {scores, result.add_input("bias", Type{}, {ne[0], 1, 1, 1})})
                   : scores;
    View chosen = result.apply("ranking", ops::argsort, {keys}, {{"order", 1}});
    chosen.layout.shape = rows;
    const View table = result.reshape(scores, {1, ne[0], ne[1], 1});
    View weights = result.apply("weights", ops::get_rows, {table, chosen});
    if (gating_func == softmax_weight)
      weights = result.reshape(
          result.apply("soft max", ops::soft_max, {result.reshape(weights, rows)}), columns);
    if (with_norm)
      weights = result.reshape(add_normalized(result, result.reshape(weights, rows)), columns);
    if (scale_w != 0)
      weights = result.apply("scaled weights", ops::scale, {weights}, {{"scale", scale_w}});
    result.outputs = {weights, chosen};
    return result;
  }

  // Stored seeds depend on every draw here, and on their order.
  void generate(const Sample& sample) const {
    const Profile profile = sample.draw.profile;
    Stream stream = sample.stream(0);
    sample.fill_rows(0, stream, [&](int64_t /*row*/, std::span<float> x) {
      rescale(x, 4);
      // Experts that tie.
      for (float& value : x) value = profile == Profile::exact ? nearest_integer(value) : value;
      const int64_t style = profile == Profile::hard ? stream.below(3) : -1;
      // One expert leaves the others scores of zero; all scores are so small that their sum is
      // raised.
      if (style == 0) x[edge_biased_lane(stream, std::ssize(x))] = 120;
      if (style == 1) rescale(x, 0.25F, gating_func == sqrt_softplus ? -5 : -14);
    });
    if (bias_probs) draw_between(sample, 1, -0.5F, 0.5F);
  }

  static std::vector<Router> suite(const SuiteRequest& request) {
    SuiteCases<Router> cases;
    for (const Choice& gating : gatings) {
      cases.quick.push_back({{32, 5, 1, 1}, 4, true, gating.number % 2 == 1, gating.number, 2.5F});
      for (int form = 0; form < 8; ++form) {
        cases.standard.push_back({{form % 3 == 0 ? 31 : 64, 7, 1, 1},
                                  6,
                                  (form & 1) != 0,
                                  (form & 2) != 0,
                                  gating.number,
                                  form < 4 ? 0 : 2.5F});
      }
    }
    RoundRobin<Router> turns({cases.quick[0], cases.quick[1], cases.quick[2], cases.quick[3], {}});
    RoundRobin<int64_t> used({1, 2, 8, 33});
    RoundRobin<int64_t> tokens({1, 3, 22});
    Sizes experts = tile_edges(1024, false);
    experts.insert(experts.end(), {160, 288, 384, 576});
    for (const int64_t count : experts) {
      Router& op = cases.standard.emplace_back(turns.next());
      op.ne = {count, tokens.next(), 1, 1};
      op.n_expert_used = std::min(used.next(), count);
    }
    for (const int64_t count : {1025, 65537}) cases.standard.push_back({{4, count, 1, 1}, 2});
    return cases.of(request);
  }
};

}  // namespace

void add_ranking_ops(Recipes& ops) {
  ops.push_back(describe(Family::selection, Argsort{}));
  ops.push_back(describe(Family::selection, TopK{}));
  ops.push_back(describe(Family::selection, Router{}));
}

}  // namespace test_ops
