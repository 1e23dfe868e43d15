// Faults of the ops that slide a window, the convolutions among them.
#include "backends/faulty/node_faults.hpp"
#include "ops/window/window.hpp"

namespace test_ops {
namespace {

/// The padding counts as zeros, which beat negative values.
void raise_border_to_zero(BoundedRow& row) {
  row.front() = max(row.front(), 0);
}

}  // namespace

void add_window_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add("dilation-of-width", "layout", "IM2COL dilates the height as it does the width",
           wrong_numbers, node_is(ops::im2col), misreading([](Node& node) {
             // Only where the result keeps its shape.
             Node other = node;
             other.set("d1", node.integer("d0"));
             if (window_of(other).output_size(1) == window_of(node).output_size(1)) node = other;
           }));
  list.add(
      "zero-in-maximum", "padding", "the first window of a row takes its padding for zeros",
      wrong_numbers,
      [](const NodeCall& c) {
        return c.node.is(ops::pool_2d) && c.node.integer("pool_type") == 0 &&
               c.node.integer("p0") > 0;
      },
      changing_rows(raise_border_to_zero));
  list.add("mean-counts-padding", "formula", "POOL_1D divides by the whole window, as POOL_2D does",
           wrong_numbers, node_is(ops::pool_1d), misreading([](Node& node) {
             Node flat(ops::pool_2d, node.inputs, {{"k1", 1}});
             for (const Attribute& one : node.op->attributes)
               flat.set(one.name, node.attribute(one.name));
             node = flat;
           }));
  list.add("corners-not-aligned", "formula", "UPSCALE ignores the flag that aligns the corners",
           wrong_numbers, node_is(ops::upscale), misreading([](Node& node) {
             node.set("mode", node.integer("mode") & ~aligned_corners);
           }));
  list.add("eight-taps", "tail", "SSM_CONV reads no more than eight taps", wrong_numbers,
           node_is(ops::ssm_conv), changing_input(1, [](int64_t /*row*/, Values& taps) {
             std::fill(taps.begin() + std::min<int64_t>(8, std::ssize(taps)), taps.end(), 0);
           }));
  list.add("mirrored-filter", "formula", "CONV_TRANSPOSE_1D runs through its taps backward",
           wrong_numbers, node_is(ops::conv_transpose_1d),
           changing_input(0, [](int64_t /*row*/, Values& taps) { std::ranges::reverse(taps); }));
  list.add(
      "last-channel-dropped", "tail", "CONV_2D drops the channel that follows a whole tile of 128",
      wrong_numbers,
      [](const NodeCall& c) {
        return c.node.is(ops::conv_2d) && c.inputs[1].shape[2] % 128 == 1 &&
               c.inputs[1].shape[2] > 1;
      },
      [](const NodeCall& c) {
        changing_input(1, [&](int64_t row, Values& x) {
          if (c.inputs[1].coordinates_of(row)[2] == c.inputs[1].shape[2] - 1)
            std::ranges::fill(x, 0);
        })(c);
      });
  list.add("patches-in-f16", "lost precision",
           "CONV_3D rounds its input to f16, even for an f32 kernel", wrong_numbers,
           node_is(ops::conv_3d), changing_input(1, [](int64_t /*row*/, Values& x) {
             for (double& value : x) value = f16_format.nearest(value);
           }));
}

}  // namespace test_ops
