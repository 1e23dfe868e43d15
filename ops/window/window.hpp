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

/// s0 to s2, p0 to p2, and d0 to d2.
void add_slide_fields(Fields& fields, std::array<Slide, 3>& slides);

/// How a node slides a window over each channel of each batch of a dense input.
struct Window {
  /// Width, height and depth.
  std::array<Slide, 3> slides{};
  int64_t channels = 1;
  int64_t batches = 1;
  /// Each element of the input spreads over a window of the output.
  bool transposed = false;
  /// For the ops that have a form for signals, and one for images.
  size_t dimensions = 2;

  /// The size of the output along one dimension.
  int64_t output_size(size_t axis) const;
  int64_t output_size() const {
    return checked_product({output_size(0), output_size(1), output_size(2)});
  }
  int64_t taps() const { return checked_product({slides[0].taps, slides[1].taps, slides[2].taps}); }
  /// The elements of one channel of the input.
  int64_t volume() const { return slides[0].length * slides[1].length * slides[2].length; }
};

/// Visits the positions of a channel of the output in order, and then starts again.
class WindowWalk {
 public:
  explicit WindowWalk(const Window& window, int64_t first_position = 0);
  /// The element of a channel of the input under each tap; -1 where there is none.
  const std::vector<int64_t>& next_sources();

 private:
  Window window_;
  Shape sizes_;
  Shape at_;
  std::vector<int64_t> sources_;
};

inline Window window_of(const Node& node) {
  return node.op->window(node);
}
/// The same, but throws std::invalid_argument unless it fits the input.
Window checked_window(const Node& node);
/// From the attributes s0, p0 and d0, or those with another axis's number.
Slide numbered_slide(const Node& node, size_t axis, int64_t length, int64_t taps);
/// For a node with a kernel and a volume, whose last dimension has IC channels for each batch.
std::vector<Attribute> volume_attributes(int64_t usual_channels);
Window volume_window(const Node& node);

inline constexpr std::array<Choice, 2> pooling_kinds = {{{"max", 0}, {"avg", 1}}};

/// The mode of an UPSCALE node is a filter and its flags, as in ggml.
enum Resampling : int64_t {
  nearest_pixel,
  bilinear_pixel,
  bicubic_pixel,
  filter_bits = 0xFF,
  aligned_corners = 0x100,
  antialiased = 0x200
};

inline constexpr std::array<Choice, 6> resampling_modes = {
    {{"nearest", nearest_pixel},
     {"bilinear", bilinear_pixel},
     {"bicubic", bicubic_pixel},
     {"bilinear|align_corners", bilinear_pixel | aligned_corners},
     {"bicubic|align_corners", bicubic_pixel | aligned_corners},
     {"bilinear|antialias", bilinear_pixel | antialiased}}};

/// Windows over so many dimensions, no two of which are alike; the first few are small.
std::vector<Window> window_forms(const SuiteRequest& request, size_t dimensions);

}  // namespace test_ops
