// What the ops that slide a window share: its geometry, and the forms that they are tried on.
#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// A window along one dimension.
struct Slide {
  /// Of the input.
  int64_t length = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
};

inline Slide sized(Slide slide, int64_t length, int64_t taps) {
  slide.length = length;
  slide.taps = taps;
  return slide;
}

/// s0 to s2, p0 to p2, and d0 to d2.
void add_slide_fields(Fields& fields, std::array<Slide, 3>& slides);

/// The attributes of a node that slides a window over each channel of each batch of a dense input.
struct Window {
  /// Width, height and depth.
  std::array<Slide, 3> slides{};
  int64_t channels = 1;
  int64_t batches = 1;
  /// Each element of the input spreads over a window of the output.
  bool transposed = false;
  /// For the ops that have a form for signals, and one for images.
  size_t dimensions = 2;

  /// Throws std::invalid_argument.
  void check() const;
  /// The size of the output along one dimension.
  int64_t places(size_t axis) const;
  int64_t places() const { return checked_product({places(0), places(1), places(2)}); }
  int64_t taps() const { return checked_product({slides[0].taps, slides[1].taps, slides[2].taps}); }
  /// The elements of one channel of the input.
  int64_t volume() const { return slides[0].length * slides[1].length * slides[2].length; }
  /// The element of a channel under each tap, at one place of the output; -1 where there is none.
  std::vector<int64_t> sources(int64_t place) const;
};

struct Pooling {
  Window window;
  bool average;
};

/// The number of an UPSCALE node is a filter and its flags, as in ggml.
enum Resampling : int64_t {
  nearest_pixel,
  bilinear_pixel,
  bicubic_pixel,
  filter_bits = 0xFF,
  aligned_corners = 0x100,
  antialiased = 0x200
};

/// Windows over so many dimensions, no two of which are alike; the first few are small.
std::vector<Window> window_forms(const SuiteRequest& request, size_t dimensions);

}  // namespace test_ops
