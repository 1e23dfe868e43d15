// The forms of the nodes that slide a window, the convolutions among them.
#include "ops/window/window.hpp"
#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {
namespace {

Tensor* unfold(const NodeSite& site) {
  const auto [x, y, z] = window_of(site.node).slides;
  return site.construct("im2col", site.inputs[0], site.inputs[1], static_cast<int>(x.stride),
                        static_cast<int>(y.stride), static_cast<int>(x.padding),
                        static_cast<int>(y.padding), static_cast<int>(x.dilation),
                        static_cast<int>(y.dilation), site.node.flag("is_2D"), site.output_type);
}

/// `before` and `after` are the arguments around the strides, paddings and dilations.
template <typename... Before>
auto over_volume(const NodeSite& site, const char* name, Before... before) {
  return [&site, name, before...](auto... after) {
    return site.construct(name, site.inputs[0], site.inputs[1], before..., site.argument("s0"),
                          site.argument("s1"), site.argument("s2"), site.argument("p0"),
                          site.argument("p1"), site.argument("p2"), site.argument("d0"),
                          site.argument("d1"), site.argument("d2"), after...);
  };
}

Tensor* unfold_volume(const NodeSite& site) {
  return over_volume(site, "im2col_3d", site.node.integer("IC"))(site.output_type);
}

Tensor* convolve_volume(const NodeSite& site) {
  const int channels = site.argument("IC");
  const auto count = [&](size_t input) {
    return static_cast<int>(site.node.shape(input)[3] / channels);
  };
  return over_volume(site, "conv_3d_direct")(channels, count(1), count(0));
}

/// The result's type is no word.
Form unfolding(const Operator& op, NodeBuilder build) {
  Words words = attributes_in_order(op);
  words.pop_back();
  return {op, std::move(build), words,
          [](const SeenTensor& node, const Inputs& /*sources*/) -> Settings {
            return {{"dst_type", node.layout().type}};
          }};
}

Tensor* spread_signal(const NodeSite& site) {
  refuse_if(site.argument("p0") != 0 || site.argument("d0") != 1,
            "ggml takes no padding and no dilation here");
  return calling<2, int, int, int>("conv_transpose_1d")(site);
}

Tensor* upscale(const NodeSite& site) {
  refuse_if((site.node.integer("mode") & filter_bits) == bicubic_pixel &&
                site.ggml.is_older_than({0, 9, 4}),
            "this ggml has no bicubic mode");
  const Shape& ne = site.node.output.layout.shape;
  return site.construct("interpolate", site.inputs[0], ne[0], ne[1], ne[2], ne[3],
                        site.argument<uint32_t>("mode"));
}

Settings read_target(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"ne_tgt", node.shape}};
}

Tensor* transposed_2d(const NodeSite& site) {
  refuse_if(site.node.type(0) == Type{} && site.ggml.is_older_than({0, 9, 9}),
            "this ggml takes only f16 kernels");
  return calling<2, int>("conv_transpose_2d_p0")(site);
}

Tensor* pool_1d(const NodeSite& site) {
  const Node& node = site.node;
  const bool is_tiling = node.integer("k0") == node.integer("s0") && node.integer("p0") == 0;
  refuse_if(!is_tiling && site.ggml.is_older_than({0, 9, 6}),
            "this ggml pools only windows that lie side by side");
  return calling<1, int, int, int, int>("pool_1d")(site);
}

}  // namespace

Forms window_forms() {
  return {
      unfolding(ops::im2col, unfold),
      unfolding(ops::im2col_3d, unfold_volume),
      plain<1, int, int, int>(ops::col2im_1d, "col2im_1d"),
      plain<2, int, int, int, int, int, int>(ops::conv_2d, "conv_2d_direct"),
      plain<2, int, int, int, int, int, int>(ops::conv_2d_dw, "conv_2d_dw_direct"),
      // The counts of batches and of filters follow from the operands.
      {ops::conv_3d, convolve_volume,
       attributes_in_order(ops::conv_3d, {}, {any_word(), any_word()})},
      {ops::conv_transpose_1d, spread_signal, attributes_in_order(ops::conv_transpose_1d)},
      {ops::conv_transpose_2d, transposed_2d, attributes_in_order(ops::conv_transpose_2d)},
      {ops::pool_1d, pool_1d, attributes_in_order(ops::pool_1d)},
      plain<1, int, int, int, int, int, float, float>(ops::pool_2d, "pool_2d"),
      {ops::upscale, upscale, {"mode"}, read_target},
      plain<2>(ops::ssm_conv, "ssm_conv"),
  };
}

}  // namespace test_ops::ggml
