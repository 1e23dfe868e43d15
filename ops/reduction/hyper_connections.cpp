// The ops that mix the residual streams of DeepSeek V4.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

constexpr int64_t residual_streams = 4;

/// DSV4_HC_PRE weighs the streams into one. DSV4_HC_POST adds a layer's result to mixes of them.
struct StreamMix {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  int64_t n_embd = 31;
  int64_t n_tokens = 17;
  int64_t n_hc = residual_streams;
  /// The weights are sigmoids: before a layer one for each element, and after it nodes of their
  /// own.
  bool gated = false;
  /// The streams are not mixed.
  bool identity = false;

  bool is_after() const { return name == ops::dsv4_hc_post.name; }

  Fields fields() {
    Fields result = {{"n_embd", &n_embd, Shown::always},
                     {"n_tokens", &n_tokens, Shown::always},
                     later_key("n_hc", &n_hc),
                     later_key("gated", &gated)};
    if (is_after()) result.push_back(later_key("identity", &identity));
    return result;
  }

  Graph graph() const {
    const DenseInput streams{Type{}, {n_embd, n_hc, n_tokens, 1}};
    const DenseInput weights{Type{}, {n_hc, n_tokens, 1, 1}};
    const float share = gated ? 1 / static_cast<float>(n_hc) : 1;
    if (!is_after())
      return single_node(*this, {streams, gated ? streams : weights}, {{"scale", share}});
    Graph result =
        dense_inputs(ops::dsv4_hc_post, {{Type{}, {n_embd, n_tokens, 1, 1}}, streams, weights});
    if (!identity) result.add_input("mixes", Type{}, {n_hc, n_hc, n_tokens, 1});
    Inputs operands = result.inputs;
    if (gated) {
      const View scaled = result.apply("scaled", ops::scale, {operands[2]}, {{"scale", share}});
      const View gate = result.apply("gate", ops::sigmoid, {scaled});
      operands[2] = result.apply("doubled", ops::scale, {gate}, {{"scale", 2.0F}});
    }
    result.outputs = {result.apply("out", ops::dsv4_hc_post, operands)};
    return result;
  }

  double work() const { return 3 * elementwise_work(graph()); }
  static void generate(const Sample& sample) { draw_all_terms(sample); }

  std::vector<StreamMix> suite(const SuiteRequest& request) const {
    SuiteCases<StreamMix> cases{{{name}}, {{name, 3, 1025}, {name, 1, 65537}}};
    for (const int64_t length : tile_edges(1024, false))
      cases.standard.push_back({name, length, 1 + length % 3});
    return cases.of(request);
  }
};

/// For each token, a soft max of each row of a matrix, whose columns and rows are then divided by
/// their sums in turn.
struct MixingMatrices {
  static constexpr std::string_view name = "DSV4_HC_COMB";
  static constexpr Axes axes = row_axes;

  int64_t n_tokens = 17;
  int64_t n_iter = 4;
  float eps = 1e-6F;

  Fields fields() {
    return {
        {"n_tokens", &n_tokens, Shown::always}, {"n_iter", &n_iter, Shown::always}, {"eps", &eps}};
  }

  Graph graph() const {
    constexpr int64_t length = (2 + residual_streams) * residual_streams;
    return single_node(
        *this,
        {{Type{}, {length, n_tokens, 1, 1}}, {Type{}, {3, 1, 1, 1}}, {Type{}, {length, 1, 1, 1}}});
  }

  double work() const { return elementwise_work({64 + n_iter, n_tokens, 1, 1}); }

  static void generate(const Sample& sample) {
    // Hard entries lie far below eps, and their matrices are slow to balance.
    const float spread = sample.draw.profile == Profile::hard    ? 16
                         : sample.draw.profile == Profile::exact ? 5
                                                                 : 2;
    draw_between(sample, 0, -spread, spread);
    draw_between(sample, 1, 0.25F, 1);
    draw_between(sample, 2, -1, 1);
  }

  static std::vector<MixingMatrices> suite(const SuiteRequest& request) {
    SuiteCases<MixingMatrices> cases{{{}, {3, 1, 0.01F}}, {{17, 20}}};
    RoundRobin<int64_t> rounds({1, 2, 20, 3});
    RoundRobin<float> epsilons({1e-6F, 1e-6F, 0.1F});
    for (const int64_t tokens : tile_edges(512, false))
      cases.standard.push_back({tokens, rounds.next(), epsilons.next()});
    return cases.of(request);
  }
};

}  // namespace

void add_hyper_connections(Recipes& ops) {
  ops.push_back(describe(Family::reduction, StreamMix{"DSV4_HC_PRE"}));
  ops.push_back(describe(Family::reduction, StreamMix{"DSV4_HC_POST"}));
  ops.push_back(describe(Family::reduction, MixingMatrices{}));
}

}  // namespace test_ops
