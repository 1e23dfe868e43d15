// The operators that slide a window, but multiply by no matrix.
#include "ops/graph/operators.hpp"

#include "ops/window/window.hpp"

namespace test_ops {
namespace {

constexpr size_t unfolded_input = 1;

Window unfolding_window(const Node& node) {
  const Shape& image = node.shape(unfolded_input);
  const size_t dimensions = node.flag("is_2D") ? 2 : 1;
  Window window{{}, image[dimensions], image[dimensions + 1], false, dimensions};
  for (size_t axis = 0; axis < dimensions; ++axis)
    window.slides[axis] = numbered_slide(node, axis, image[axis], node.shape(0)[axis]);
  return window;
}

Layout unfolded_result(const Node& node) {
  const Window window = checked_window(node);
  const size_t channels = window.dimensions;
  require(window.channels == node.shape(0)[channels], "the kernel must have the input's channels");
  require(channels == 2 || node.shape(unfolded_input)[3] == 1,
          "with is_2D=0, the last dimension must be 1");
  Shape shape = {checked_product({window.channels, window.taps()}), window.output_size(0),
                 window.output_size(1), 1};
  shape[channels + 1] = window.batches;
  return Layout::dense(node.get<Type>("dst_type"), shape);
}

/// A signal has no second dimension to slide along.
void ignore_second_dimension(Node& node) {
  if (node.flag("is_2D")) return;
  for (const char* name : {"s1", "p1", "d1"}) node.set(name, 1);
}

Layout unfolded_volume(const Node& node) {
  const Window window = checked_window(node);
  return Layout::dense(
      node.get<Type>("dst_type"),
      {checked_product({window.channels, window.taps()}), window.output_size(0),
       window.output_size(1), checked_product({window.output_size(2), window.batches})});
}

/// Only the shape of the kernel counts.
Operator unfolding(Operator op) {
  op.operands = {{.name = "kernel", .strides = Strides::dense, .types = {"f32", "f16"}},
                 {"x", Strides::whole_rows}};
  op.attributes.push_back({"dst_type", Type{}});
  op.types = {"f32"};
  op.missing_variant = [](const Node& node) {
    return unless_one_of(node.output.layout.type, {"f32", "f16"});
  };
  return op;
}

Window folding_window(const Node& node) {
  const int64_t channels = node.integer("OC");
  require_counts("OC", {channels});
  const Shape& patches = node.shape(0);
  return {{Slide{patches[1], patches[0] / channels, node.integer("s0"), node.integer("p0")}},
          channels,
          1,
          true};
}

Layout folded_result(const Node& node) {
  const Window window = checked_window(node);
  require_floats(node.op->name, node.type(0));
  require_shape(node, 0, {window.taps() * window.channels, window.volume(), 1, 1});
  return shaped(node, {window.output_size(), window.channels, 1, 1});
}

template <size_t Dimensions>
Window pooling_window(const Node& node) {
  Window window{.dimensions = Dimensions};
  for (size_t axis = 0; axis < Dimensions; ++axis) {
    const auto along = [&](char letter) { return node.integer(fmt::format("{}{}", letter, axis)); };
    window.slides[axis] = {node.shape(0)[axis], along('k'), along('s'), along('p')};
  }
  return window;
}

Layout pooled_result(const Node& node) {
  const Window window = checked_window(node);
  Shape shape = node.shape(0);
  for (size_t axis = 0; axis < window.dimensions; ++axis) {
    const Slide& slide = window.slides[axis];
    require(slide.taps <= slide.length + 2 * slide.padding, "the window does not fit the input");
    shape[axis] = window.output_size(axis);
  }
  return f32_result(shape);
}

Operator pooling(Operator op) {
  op.attributes.insert(op.attributes.begin(), {"pool_type", 1, pooling_kinds});
  op.result = pooled_result;
  op.types = {"f32", "f16"};
  op.traits = {Trait::several_answers};
  return op;
}

Layout channel_convolution_result(const Node& node) {
  const auto [length, channels, sequences, outer] = node.shape(0);
  const int64_t taps = node.shape(1)[0];
  require_shape(node, 0, {length, channels, sequences, 1});
  require_shape(node, 1, {taps, channels, 1, 1});
  require(taps <= length, "the kernel must have no more taps than a channel has values");
  return f32_result({channels, length - taps + 1, sequences, 1});
}

Layout resized_result(const Node& node) {
  const auto& shape = node.get<Shape>("ne_tgt");
  require_positive("each size of the result", shape);
  // Kernels work out coordinates in f32.
  require(std::max(std::ranges::max(shape), std::ranges::max(node.shape(0))) <= 1 << 20,
          "no size may be above 2^20");
  return shaped(node, shape);
}

}  // namespace

const Operator ops::im2col = unfolding(
    {.name = "IM2COL",
     .family = Family::window,
     .summary = "The patches of a signal or an image, as rows",
     .operands = {},
     .attributes =
         {{"s0", 1}, {"s1", 1}, {"p0", 1}, {"p1", 1}, {"d0", 1}, {"d1", 1}, {"is_2D", true}},
     .result = unfolded_result,
     .trained = {unfolded_input},
     .complete = ignore_second_dimension,
     .window = unfolding_window});

const Operator ops::im2col_3d =
    unfolding({.name = "IM2COL_3D",
               .family = Family::window,
               .summary = "The patches of a volume with IC channels, as rows",
               .operands = {},
               .attributes = volume_attributes(3),
               .result = unfolded_volume,
               .window = volume_window});

const Operator ops::col2im_1d{
    .name = "COL2IM_1D",
    .family = Family::window,
    .summary = "Adds overlapping patches into a signal for each of OC channels",
    .operands = {{"patches", Strides::dense}},
    .attributes = {{"s0", 2}, {"OC", 3}, {"p0", 0}},
    .result = folded_result,
    .window = folding_window};

const Operator ops::pool_1d =
    pooling({.name = "POOL_1D",
             .family = Family::window,
             .summary = "The maximum or the mean of each window of a row; padding does not count",
             .operands = {{"x", Strides::dense}},
             .attributes = {{"k0", 3}, {"s0", 1}, {"p0", 0}},
             .window = pooling_window<1>});

const Operator ops::pool_2d = pooling(
    {.name = "POOL_2D",
     .family = Family::window,
     .summary = "The maximum or the mean of each window of an image; padding counts in a mean",
     .operands = {{"x", Strides::dense}},
     .attributes = {{"k0", 3}, {"k1", 3}, {"s0", 1}, {"s1", 1}, {"p0", 0}, {"p1", 0}},
     .trained = {0},
     .window = pooling_window<2>});

const Operator ops::ssm_conv{
    .name = "SSM_CONV",
    .family = Family::window,
    .summary = "The causal convolution of Mamba, with a filter for each channel",
    .operands = {{"x", Strides::dense}, {"kernel", Strides::dense}},
    .result = channel_convolution_result,
    .types = {"f32"}};

const Operator ops::upscale{
    .name = "UPSCALE",
    .family = Family::window,
    .summary = "An image in the shape ne_tgt; by default, twice as wide and as high",
    .operands = {{"x", Strides::any}},
    .attributes = {{"mode", 0, resampling_modes}, {"ne_tgt", Shape{}}},
    .result = resized_result,
    .types = {"f32"},
    .complete = [](Node& node) {
      if (node.get<Shape>("ne_tgt") == Shape{})
        node.set("ne_tgt", scaled_shape(node.shape(0), {2, 2, 1, 1}));
    }};

}  // namespace test_ops
