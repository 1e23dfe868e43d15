#include "backends/ggml/nodes/composed.hpp"

#include <fmt/ranges.h>

#include "backends/backend.hpp"
#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {
namespace {

constexpr int64_t along_one_dimension = 2;

Tensor* reshaped(const NodeSite& site, Tensor* tensor, const Shape& ne) {
  return site.call("reshape_4d", site.context, tensor, ne[0], ne[1], ne[2], ne[3]);
}

Shape without_height(const Shape& ne) {
  return {ne[0], ne[2], ne[3], 1};
}

Tensor* convolve_signal(const NodeSite& site) {
  const Node& node = site.node;
  const bool is_depthwise = node.is(ops::conv_2d_dw);
  refuse_if(node.shape(0)[1] * node.shape(1)[1] > 1 || node.integer("padding1") > 0,
            "via=im2col_1d needs heights of 1, and no padding1");
  refuse_if(is_depthwise && node.shape(1)[3] > 1, "ggml_conv_1d_dw takes no batches");
  Tensor* kernel = reshaped(site, site.inputs[0], without_height(node.shape(0)));
  Tensor* signal = reshaped(site, site.inputs[1], without_height(node.shape(1)));
  return site.construct(is_depthwise ? "conv_1d_dw" : "conv_1d", kernel, signal,
                        site.argument("stride0"), site.argument("padding0"),
                        site.argument("dilation0"));
}

Tensor* convolve_by_patches(const NodeSite& site) {
  if (!site.node.is(ops::conv_3d)) {
    const char* name = site.node.is(ops::conv_2d_dw) ? "conv_2d_dw" : "conv_2d";
    return calling<2, int, int, int, int, int, int>(name)(site);
  }
  return site.construct("conv_3d", site.inputs[0], site.inputs[1], site.node.integer("IC"),
                        site.argument("s0"), site.argument("s1"), site.argument("s2"),
                        site.argument("p0"), site.argument("p1"), site.argument("p2"),
                        site.argument("d0"), site.argument("d1"), site.argument("d2"));
}

}  // namespace

bool is_composed(const Node& node) {
  return std::ranges::count(node.op->attributes, route_attribute, &Attribute::name) > 0 &&
         node.integer(route_attribute) != 0;
}

Tensor* build_composed(const NodeSite& site) {
  const Node& node = site.node;
  refuse_if(!node.layout(0).is_dense() || !node.layout(1).is_dense(),
            "ggml's convolutions by IM2COL take only dense operands");
  const bool is_signal = node.integer(route_attribute) == along_one_dimension;
  refuse_if((is_signal || node.is(ops::conv_2d_dw)) && node.type(0) == Type{} &&
                site.ggml.is_older_than({0, 17, 0}),
            "in this ggml that constructor takes only f16 kernels");
  Tensor* result = is_signal ? convolve_signal(site) : convolve_by_patches(site);
  const Shape& shape = node.output.layout.shape;
  if (const Shape wanted = is_signal ? without_height(shape) : shape;
      !std::ranges::equal(result->ne, wanted)) {
    throw KernelFailure(fmt::format("{} returns a tensor of [{}], where [{}] is right",
                                    *site.constructor, fmt::join(result->ne, ","),
                                    fmt::join(wanted, ",")));
  }
  return site.call("cont", site.context, reshaped(site, result, shape));
}

}  // namespace test_ops::ggml
