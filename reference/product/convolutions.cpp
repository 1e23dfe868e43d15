// Each convolution, as the product of its filters with the patches of its input.
#include "ops/window/window.hpp"
#include "reference/families.hpp"
#include "reference/product/multiply.hpp"

namespace test_ops {
namespace {

/// Filters that read the same channels. A depthwise convolution has a group for each channel.
struct FilterGroup {
  int64_t first_channel;
  int64_t channels;
  int64_t first_filter;
  int64_t filters;
};

Matrix filters_of(const Matrix& kernel, const Window& window, const FilterGroup& group) {
  const int64_t taps = window.taps();
  Matrix filters(group.channels * taps, group.filters);
  for (int64_t filter = 0; filter < group.filters; ++filter) {
    for (int64_t channel = 0; channel < group.channels; ++channel) {
      // The kernel of a transposed convolution has its channels outermost.
      const int64_t slice = window.transposed
                                ? channel * group.filters + filter
                                : (group.first_filter + filter) * group.channels + channel;
      std::copy_n(&kernel.values[slice * taps], taps, &filters.at(filter, channel * taps));
    }
  }
  return filters;
}

Matrix patches_of(const float* channels, const Window& window, const FilterGroup& group,
                  int64_t first_position, int64_t count) {
  Matrix patches(group.channels * window.taps(), count);
  auto value = patches.values.begin();
  WindowWalk walk(window, first_position);
  for (int64_t position = 0; position < count; ++position) {
    const std::vector<int64_t>& sources = walk.next_sources();
    for (int64_t channel = 0; channel < group.channels; ++channel) {
      const float* volume = channels + (group.first_channel + channel) * window.volume();
      for (const int64_t source : sources) *value++ = source < 0 ? 0 : volume[source];
    }
  }
  return patches;
}

void convolve_group(const Evaluation& at, const Matrix& kernel, const Matrix& input,
                    const Window& window, const FilterGroup& group) {
  const int64_t width = at.output.shape[0];
  const int64_t lines = window.output_size() / width;
  const int64_t all_filters = at.output.rows() / lines / window.batches;
  Matrix filters = filters_of(kernel, window, group);
  const int64_t tile = std::max<int64_t>((1 << 20) / (filters.length + group.filters) / width, 1);
  BoundedRow out(width);
  for (int64_t batch = 0; batch < window.batches; ++batch) {
    const float* channels = &input.values[batch * window.channels * window.volume()];
    for (int64_t first = 0; first < lines; first += tile) {
      const int64_t count = std::min(tile, lines - first);
      const BoundedRow product =
          multiply(at, filters.tensor(),
                   patches_of(channels, window, group, first * width, count * width).tensor());
      for (int64_t filter = 0; filter < group.filters; ++filter) {
        const int64_t top = (batch * all_filters + group.first_filter + filter) * lines + first;
        for (int64_t line = 0; line < count; ++line) {
          for (int64_t x = 0; x < width; ++x)
            out[x] = product[(line * width + x) * group.filters + filter];
          at.write(top + line, out);
        }
      }
    }
  }
}

void convolve(const Evaluation& at) {
  const Window window = window_of(at.node);
  const int64_t filters = at.output.elements() / window.output_size() / window.batches;
  convolve_group(at, {at, 0}, {at, 1}, window, {0, window.channels, 0, filters});
}

void convolve_depthwise(const Evaluation& at) {
  const Matrix kernel(at, 0);
  const Matrix input(at, 1);
  const Window window = window_of(at.node);
  for (int64_t channel = 0; channel < window.channels; ++channel)
    convolve_group(at, kernel, input, window, {channel, 1, channel, 1});
}

}  // namespace

Formulas convolution_formulas() {
  return {{&ops::conv_2d, convolve},
          {&ops::conv_3d, convolve},
          {&ops::conv_transpose_1d, convolve},
          {&ops::conv_transpose_2d, convolve},
          {&ops::conv_2d_dw, convolve_depthwise}};
}

}  // namespace test_ops
