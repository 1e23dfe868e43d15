// The constructors of the nodes that slide a window, the convolutions among them.
#include "ops/window/window.hpp"
#include "backends/ggml/nodes/nodes.hpp"

namespace test_ops::ggml {
namespace {

/// A window as ggml takes it.
struct IntSlide {
  IntSlide(const Slide& slide)
      : taps(static_cast<int>(slide.taps)),
        stride(static_cast<int>(slide.stride)),
        padding(static_cast<int>(slide.padding)),
        dilation(static_cast<int>(slide.dilation)) {}

  int taps;
  int stride;
  int padding;
  int dilation;
};

std::array<IntSlide, 3> slides_of(const Window& window) {
  return {window.slides[0], window.slides[1], window.slides[2]};
}

template <typename... Rest>
Tensor* over_image(const NodeSite& site, const char* name, Rest... rest) {
  const auto [x, y, z] = slides_of(site.node.as<Window>());
  return site.construct(name, site.inputs[0], site.inputs[1], x.stride, y.stride, x.padding,
                        y.padding, x.dilation, y.dilation, rest...);
}

Tensor* unfold(const NodeSite& site) {
  return over_image(site, "im2col", site.node.as<Window>().dimensions == 2, site.output_type);
}

Tensor* unfold_volume(const NodeSite& site) {
  const auto& window = site.node.as<Window>();
  const auto [x, y, z] = slides_of(window);
  return site.construct("im2col_3d", site.inputs[0], site.inputs[1], window.channels, x.stride,
                        y.stride, z.stride, x.padding, y.padding, z.padding, x.dilation, y.dilation,
                        z.dilation, site.output_type);
}

Tensor* convolve_volume(const NodeSite& site) {
  const auto& window = site.node.as<Window>();
  const auto [x, y, z] = slides_of(window);
  return site.construct("conv_3d_direct", site.inputs[0], site.inputs[1], x.stride, y.stride,
                        z.stride, x.padding, y.padding, z.padding, x.dilation, y.dilation,
                        z.dilation, static_cast<int>(window.channels),
                        static_cast<int>(window.batches),
                        static_cast<int>(site.node.output.layout.shape[3] / window.batches));
}

Tensor* spread_signal(const NodeSite& site) {
  const IntSlide x = site.node.as<Window>().slides[0];
  refuse_if(x.padding != 0 || x.dilation != 1, "ggml takes no padding and no dilation here");
  return site.construct("conv_transpose_1d", site.inputs[0], site.inputs[1], x.stride, 0, 1);
}

Tensor* spread_image(const NodeSite& site) {
  const IntSlide x = site.node.as<Window>().slides[0];
  return site.construct("conv_transpose_2d_p0", site.inputs[0], site.inputs[1], x.stride);
}

Tensor* fold(const NodeSite& site) {
  const auto& window = site.node.as<Window>();
  const IntSlide x = window.slides[0];
  return site.construct("col2im_1d", site.inputs[0], x.stride, static_cast<int>(window.channels),
                        x.padding);
}

Tensor* pool(const NodeSite& site) {
  const auto& [window, average] = site.node.as<Pooling>();
  const auto [x, y, z] = slides_of(window);
  const int kind = average ? 1 : 0;
  if (window.dimensions == 1)
    return site.construct("pool_1d", site.inputs[0], kind, x.taps, x.stride, x.padding);
  return site.construct("pool_2d", site.inputs[0], kind, x.taps, y.taps, x.stride, y.stride,
                        static_cast<float>(x.padding), static_cast<float>(y.padding));
}

Tensor* upscale(const NodeSite& site) {
  constexpr int64_t mode_bits = 0xFF;
  constexpr int64_t bicubic = 2;
  refuse_if((site.node.integer(0) & mode_bits) == bicubic && site.ggml.is_older_than({0, 9, 4}),
            "this ggml has no bicubic mode");
  const Shape& ne = site.node.output.layout.shape;
  return site.construct("interpolate", site.inputs[0], ne[0], ne[1], ne[2], ne[3],
                        static_cast<uint32_t>(site.node.integer(0)));
}

}  // namespace

NodeBuilders window_builders() {
  return {
      {"IM2COL", unfold},
      {"IM2COL_3D", unfold_volume},
      {"COL2IM_1D", fold},
      {"CONV_2D", [](const NodeSite& site) { return over_image(site, "conv_2d_direct"); }},
      {"CONV_2D_DW", [](const NodeSite& site) { return over_image(site, "conv_2d_dw_direct"); }},
      {"CONV_3D", convolve_volume},
      {"CONV_TRANSPOSE_1D", spread_signal},
      {"CONV_TRANSPOSE_2D", spread_image},
      {"POOL_1D", pool},
      {"POOL_2D", pool},
      {"UPSCALE", upscale},
      {"SSM_CONV", direct<2>("ssm_conv")},
  };
}

}  // namespace test_ops::ggml
