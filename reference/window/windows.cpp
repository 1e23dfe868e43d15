// The ops that slide a window over their input.
#include <numeric>

#include "ops/window/window.hpp"
#include "reference/families.hpp"

namespace test_ops {
namespace {

void unfold(const Evaluation& at) {
  const Window window = window_of(at.node);
  const BoundedRow input = at.inputs[1].read_all_exactly();
  const int64_t positions = window.output_size();
  WindowWalk walk(window);
  BoundedRow patch;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    const std::vector<int64_t>& sources = walk.next_sources();
    patch.clear();
    for (int64_t channel = 0; channel < window.channels; ++channel) {
      const int64_t first = (row / positions * window.channels + channel) * window.volume();
      for (const int64_t source : sources) patch.push_back(source < 0 ? 0 : input[first + source]);
    }
    at.write(row, patch);
  }
}

/// Each row of the input has the taps of every channel for one step in time.
void fold(const Evaluation& at) {
  const Window window = window_of(at.node);
  const BoundedRow columns = at.inputs[0].read_all();
  const int64_t taps = window.taps();
  BoundedRow out(at.output.shape[0]);
  WindowWalk walk(window);
  for (int64_t channel = 0; channel < window.channels; ++channel) {
    for (Bounded& value : out) {
      const std::vector<int64_t>& times = walk.next_sources();
      Sum sum(at.rounding);
      for (int64_t tap = 0; tap < taps; ++tap) {
        if (times[tap] >= 0)
          sum.add(columns[(times[tap] * window.channels + channel) * taps + tap]);
      }
      value = sum.total();
    }
    at.write(channel, out);
  }
}

Bounded pooled(const Evaluation& at, const Window& window, bool average, const BoundedRow& inside,
               int64_t index) {
  if (inside.empty()) return average ? 0 : at.lowest(index, -f32_format.largest());
  if (!average) {
    return std::accumulate(inside.begin() + 1, inside.end(), inside[0],
                           [](Bounded a, Bounded b) { return max(a, b); });
  }
  // Padding counts among the values of a mean in two dimensions, and not in one.
  const auto count =
      static_cast<double>(window.dimensions == 2 ? window.taps() : std::ssize(inside));
  // Kernels may divide each value, or the sum.
  Sum shares(at.rounding);
  for (const Bounded& value : inside) shares.add(value / count);
  return either(sum_of(inside, at.rounding) / count, shares.total());
}

void pool(const Evaluation& at) {
  const Window window = window_of(at.node);
  const bool average = at.node.integer("pool_type") == 1;
  const BoundedRow input = at.inputs[0].read_all();
  const int64_t positions = window.output_size();
  WindowWalk walk(window);
  BoundedRow inside;
  BoundedRow out(at.output.shape[0]);
  for (int64_t row = 0, index = 0; row < at.output.rows(); ++row) {
    const Bounded* channel = &input[index / positions * window.volume()];
    for (Bounded& value : out) {
      inside.clear();
      for (const int64_t source : walk.next_sources()) {
        if (source >= 0) inside.push_back(channel[source]);
      }
      value = pooled(at, window, average, inside, index++);
    }
    at.write(row, out);
  }
}

/// The input has a row for each channel, and the output one for each token.
void convolve_channels(const Evaluation& at) {
  const BoundedRow input = at.inputs[0].read_all();
  const BoundedRow kernel = at.inputs[1].read_all();
  const int64_t length = at.inputs[0].shape()[0];
  const auto [taps, channels, one, also_one] = at.inputs[1].shape();
  BoundedRow out(channels);
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    const Shape position = at.output.coordinates_of(row);
    for (int64_t channel = 0; channel < channels; ++channel) {
      out[channel] =
          dot(std::span(kernel).subspan(channel * taps, taps),
              std::span(input).subspan((position[2] * channels + channel) * length + position[1]),
              at.rounding);
    }
    at.write(row, out);
  }
}

}  // namespace

Formulas window_formulas() {
  return {{&ops::im2col, unfold}, {&ops::im2col_3d, unfold}, {&ops::col2im_1d, fold},
          {&ops::pool_1d, pool},  {&ops::pool_2d, pool},     {&ops::ssm_conv, convolve_channels}};
}

}  // namespace test_ops
