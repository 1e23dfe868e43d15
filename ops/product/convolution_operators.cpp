// The convolutions: products of filters with the patches of an input.
#include "ops/graph/operators.hpp"
#include "ops/window/window.hpp"

namespace test_ops {
namespace {

Window image_window(const Node& node) {
  const Shape& image = node.shape(1);
  const auto slide = [&](size_t axis) {
    const auto along = [&](const char* name) {
      return node.integer(fmt::format("{}{}", name, axis));
    };
    return Slide{image[axis], node.shape(0)[axis], along("stride"), along("padding"),
                 along("dilation")};
  };
  return {{slide(0), slide(1)}, image[2], image[3]};
}

Layout convolved_image(const Node& node) {
  const Window window = checked_window(node);
  require(node.shape(0)[2] == window.channels, "the kernel must have the input's channels");
  return f32_result(
      {window.output_size(0), window.output_size(1), node.shape(0)[3], window.batches});
}

/// If the channels of the input come first in memory, so do those of the result.
Layout convolved_channels(const Node& node) {
  const Window window = checked_window(node);
  require(node.shape(0)[2] == 1 && node.shape(0)[3] == window.channels,
          "the kernel's shape must end in 1 and the input's channels");
  Layout result =
      f32_result({window.output_size(0), window.output_size(1), window.channels, window.batches});
  if (node.layout(1).is_dense()) return result;
  const int64_t pixel = result.type.bytes(window.channels);
  result.strides = {pixel, pixel * window.output_size(0), result.type.block_bytes,
                    result.strides[3]};
  return result;
}

Layout convolved_volume(const Node& node) {
  const Window window = checked_window(node);
  require(node.shape(0)[3] % window.channels == 0 && node.shape(1)[3] % window.channels == 0,
          "IC must divide the last dimension of both operands");
  return f32_result({window.output_size(0), window.output_size(1), window.output_size(2),
                     checked_product({node.shape(0)[3] / window.channels, window.batches})});
}

Window spread_signal(const Node& node) {
  const Shape& signal = node.shape(1);
  return {{numbered_slide(node, 0, signal[0], node.shape(0)[0])}, signal[1], signal[3], true, 1};
}

Window spread_image(const Node& node) {
  const Shape& image = node.shape(1);
  const auto slide = [&](size_t axis) {
    return Slide{image[axis], node.shape(0)[axis], node.integer("stride")};
  };
  return {{slide(0), slide(1)}, image[2], image[3], true};
}

/// The kernel has its sizes, then the filters, then the channels.
Layout spread_result(const Node& node) {
  const Window window = checked_window(node);
  const Shape& kernel = node.shape(0);
  const size_t filters = window.dimensions;
  require(kernel[filters + 1] == window.channels, "the kernel must have the input's channels");
  require(filters == 2 || (node.shape(1)[2] == 1 && window.batches == 1 && kernel[3] == 1),
          "the input must have two dimensions, and the kernel three");
  Shape shape = {window.output_size(0), window.output_size(1), 1, window.batches};
  shape[filters] = kernel[filters];
  return f32_result(shape);
}

Operator convolution(std::string_view name, std::string_view summary,
                     std::vector<Attribute> attributes, Layout (*result)(const Node&),
                     Window (*window)(const Node&)) {
  return {.name = name,
          .family = Family::product,
          .summary = summary,
          .operands = {{.name = "kernel", .strides = Strides::dense, .types = {"f32", "f16"}},
                       {"x", Strides::dense}},
          .attributes = std::move(attributes),
          .result = result,
          .types = {"f32"},
          .traits = {Trait::needs_stored_operands},
          .window = window};
}

/// The channels may come first in memory.
Operator in_any_order(Operator op) {
  for (OperandSchema& operand : op.operands) operand.strides = Strides::any;
  return op;
}

Operator with_image_strides(Strides strides, Operator op) {
  op.operands[1].strides = strides;
  return op;
}

constexpr std::array<Choice, 3> routes = {{{"direct", 0}, {"im2col", 1}, {"im2col_1d", 2}}};

/// ggml also has constructors that make it of several nodes, and models mostly use those.
Operator with_routes(size_t count, Operator op) {
  op.attributes.push_back({"via", 0, std::span(routes).first(count)});
  return op;
}

}  // namespace

const Operator ops::conv_2d =
    with_routes(3, in_any_order(convolution("CONV_2D", "Convolves an image with each filter",
                                            {{"stride0", 1},
                                             {"stride1", 1},
                                             {"padding0", 0},
                                             {"padding1", 0},
                                             {"dilation0", 1},
                                             {"dilation1", 1}},
                                            convolved_image, image_window)));
const Operator ops::conv_2d_dw = with_routes(
    3,
    in_any_order(convolution("CONV_2D_DW", "Convolves each channel with a filter of its own",
                             {required("stride0"), required("stride1"), required("padding0"),
                              required("padding1"), required("dilation0"), required("dilation1")},
                             convolved_channels, image_window)));
const Operator ops::conv_3d = with_routes(
    2,
    with_image_strides(Strides::any,
                       convolution("CONV_3D", "Convolves a volume of IC channels with each filter",
                                   volume_attributes(1), convolved_volume, volume_window)));
const Operator ops::conv_transpose_1d = with_image_strides(
    Strides::whole_rows,
    convolution("CONV_TRANSPOSE_1D", "Each value of a signal spreads over a window of the result",
                {{"s0", 1}, {"p0", 0}, {"d0", 1}}, spread_result, spread_signal));
const Operator ops::conv_transpose_2d = with_image_strides(
    Strides::whole_rows,
    convolution("CONV_TRANSPOSE_2D", "Each pixel spreads over a window of the result",
                {{"stride", 1}}, spread_result, spread_image));

}  // namespace test_ops
