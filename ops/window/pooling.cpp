// POOL_1D, POOL_2D and SSM_CONV: windows that stay within one channel.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/require.hpp"
#include "ops/window/window.hpp"

namespace test_ops {
namespace {

struct Pool {
  static constexpr Axes axes = image_axes;

  std::string_view name;
  int64_t pool_type = 1;
  Type type_input{};
  Shape ne_input{10, 10, 3, 1};
  /// Their lengths come from the shape.
  Slide across{.taps = 3};
  Slide down{.taps = 3};

  bool is_flat() const { return name == ops::pool_1d.name; }

  Fields fields() {
    Fields result = {named_field("pool_type", pool_type, pooling_kinds),
                     {"type_input", &type_input},
                     {"ne_input", ne_input, Shown::always},
                     {"k0", &across.taps, Shown::always},
                     {"k1", &down.taps, Shown::always},
                     {"s0", &across.stride},
                     {"s1", &down.stride},
                     {"p0", &across.padding},
                     {"p1", &down.padding}};
    if (is_flat())
      std::erase_if(result, [](const Field& field) { return field.name.ends_with('1'); });
    return result;
  }

  Graph graph() const { return single_node(*this, {{type_input, ne_input}}); }

  double work() const {
    const Graph own = graph();
    return elementwise_work(own) * (1 + static_cast<double>(window_of(own.nodes[0]).taps()) / 4);
  }
  static void generate(const Sample& sample) { draw_terms(sample, 0); }

  std::vector<Pool> suite(const SuiteRequest& request) const {
    std::vector<Pool> cases;
    RoundRobin<Type> types({Type{}, Type{}, Type{}, Type{}, type_named("f16")});
    for (Window form : window_forms(request, is_flat() ? 1 : 2)) {
      auto& [x, y, z] = form.slides;
      x.dilation = y.dilation = 1;
      const Shape ne = {x.length, is_flat() ? 3 : y.length, form.channels, form.batches};
      for (const Choice& kind : pooling_kinds)
        cases.push_back({name, kind.number, types.next(), ne, x, y});
    }
    return cases;
  }
};

/// The causal convolution of Mamba. SSM_CONV_BIAS_SILU goes on to its activation.
struct ChannelConvolution {
  static constexpr Axes axes = {{{"channel", "i0"}, {"token", "i1"}, {"sequence", "i2"}, {}}};

  std::string_view name;
  Type type{};
  /// The tokens, after as many earlier ones as the kernel needs; channels; sequences.
  Shape ne_a{10, 10, 10, 1};
  /// Taps and channels.
  Shape ne_b{3, 10, 1, 1};
  bool fuse_bias = false;

  bool is_chain() const { return name != ops::ssm_conv.name; }

  Fields fields() {
    Fields result = {{"type", &type, Shown::always},
                     {"ne_a", ne_a, Shown::always},
                     {"ne_b", ne_b, Shown::always}};
    if (is_chain()) result.push_back({"fuse_bias", &fuse_bias});
    return result;
  }

  Graph graph() const {
    Graph result = single_node(ops::ssm_conv,
                               dense_inputs(ops::ssm_conv, {{type, ne_a}, {type, ne_b}}), *this);
    View& out = result.outputs[0];
    if (fuse_bias)
      out = result.apply("biased", ops::add,
                         {out, result.add_input("bias", Type{}, {ne_a[1], 1, 1, 1})});
    if (is_chain()) out = result.apply("activation", ops::silu, {out});
    return result;
  }

  double work() const { return elementwise_work(graph()) * (1 + static_cast<double>(ne_b[0]) / 4); }
  static void generate(const Sample& sample) { draw_all_terms(sample); }

  std::vector<ChannelConvolution> suite(const SuiteRequest& request) const {
    RoundRobin<bool> biased({is_chain(), false, is_chain()});
    const auto with = [&](int64_t taps, int64_t tokens, int64_t channels, int64_t sequences) {
      return ChannelConvolution{name,
                                Type{},
                                {tokens + taps - 1, channels, sequences, 1},
                                {taps, channels, 1, 1},
                                biased.next()};
    };
    SuiteCases<ChannelConvolution> cases{{with(4, 1, 256, 2), with(3, 7, 128, 3)}};
    RoundRobin<int64_t> taps({4, 3, 4, 9, 5});
    // GPU kernels take channels in blocks of 128, and tokens in blocks of 32.
    for (const int64_t size : tile_edges(64, true)) {
      cases.standard.push_back(with(taps.next(), size, 128, 1 + size % 2));
      cases.standard.push_back(with(taps.next(), 3, size, 2));
    }
    for (const int64_t count : {1, 2, 6, 7, 8, 15, 16})
      cases.standard.push_back(with(count, 5, 384, 2));
    cases.standard.push_back(with(4, 1, 128, 1025));
    cases.timing = {with(4, 512, 3328, 1)};
    return cases.of(request);
  }
};

}  // namespace

void add_pooling_ops(Recipes& ops) {
  ops.push_back(describe(Family::window, Pool{"POOL_1D"}));
  ops.push_back(describe(Family::window, Pool{"POOL_2D"}));
  ops.push_back(describe(Family::window, ChannelConvolution{"SSM_CONV"}));
  ops.push_back(describe(Family::window, ChannelConvolution{"SSM_CONV_BIAS_SILU"}));
}

}  // namespace test_ops
