#include "ops/window/window.hpp"

#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Below zero where the tap lies over no element.
int64_t source_along(const Slide& slide, bool transposed, int64_t position, int64_t tap) {
  int64_t source = position * slide.stride + tap * slide.dilation - slide.padding;
  if (transposed) {
    const int64_t spread = position + slide.padding - tap * slide.dilation;
    source = spread % slide.stride == 0 ? spread / slide.stride : -1;
  }
  return source < slide.length ? source : -1;
}

Slide draw_slide(Stream& stream, int64_t longest) {
  Slide slide{.taps = stream.pick(Sizes{1, 2, 3, 3, 5}),
              .stride = stream.pick(Sizes{1, 1, 2, 3}),
              .padding = stream.pick(Sizes{0, 0, 1, 2, 4}),
              .dilation = stream.pick(Sizes{1, 1, 2, 3})};
  slide.length = slide.dilation * (slide.taps - 1) + 1 + stream.below(longest);
  return slide;
}

}  // namespace

void add_slide_fields(Fields& fields, std::array<Slide, 3>& slides) {
  auto& [x, y, z] = slides;
  fields.insert(fields.end(), {{"s0", &x.stride},
                               {"s1", &y.stride},
                               {"s2", &z.stride},
                               {"p0", &x.padding},
                               {"p1", &y.padding},
                               {"p2", &z.padding},
                               {"d0", &x.dilation},
                               {"d1", &y.dilation},
                               {"d2", &z.dilation}});
}

Window checked_window(const Node& node) {
  const Window window = window_of(node);
  for (size_t axis = 0; axis < window.slides.size(); ++axis) {
    const auto [length, taps, stride, padding, dilation] = window.slides[axis];
    require_counts("each size, stride and dilation", {length, taps, stride, dilation});
    require_counts("each padding", {padding}, 0);
    require(window.output_size(axis) >= 1, "the window does not fit the input");
  }
  return window;
}

Slide numbered_slide(const Node& node, size_t axis, int64_t length, int64_t taps) {
  const auto along = [&](char letter) { return node.integer(fmt::format("{}{}", letter, axis)); };
  return {length, taps, along('s'), along('p'), along('d')};
}

std::vector<Attribute> volume_attributes(int64_t usual_channels) {
  return {{"s0", 1}, {"s1", 1}, {"s2", 1}, {"p0", 0}, {"p1", 0},
          {"p2", 0}, {"d0", 1}, {"d1", 1}, {"d2", 1}, {"IC", usual_channels}};
}

Window volume_window(const Node& node) {
  const int64_t channels = node.integer("IC");
  require_counts("IC", {channels});
  Window window{{}, channels, node.shape(1)[3] / channels};
  for (size_t axis = 0; axis < window.slides.size(); ++axis)
    window.slides[axis] = numbered_slide(node, axis, node.shape(1)[axis], node.shape(0)[axis]);
  return window;
}

int64_t Window::output_size(size_t axis) const {
  const auto [length, taps, stride, padding, dilation] = slides[axis];
  const int64_t reach = dilation * (taps - 1) + 1;
  // ggml's division rounds toward zero, so a window that is a little too large has one position.
  return transposed ? (length - 1) * stride + reach - 2 * padding
                    : (length + 2 * padding - reach) / stride + 1;
}

WindowWalk::WindowWalk(const Window& window, int64_t first_position)
    : window_(window),
      sizes_{window.output_size(0), window.output_size(1), window.output_size(2), 1},
      at_(coordinates(sizes_, first_position)),
      sources_(window.taps()) {}

const std::vector<int64_t>& WindowWalk::next_sources() {
  const auto& [across, down, deep] = window_.slides;
  auto source = sources_.begin();
  for (int64_t k = 0; k < deep.taps; ++k) {
    const int64_t z = source_along(deep, window_.transposed, at_[2], k);
    for (int64_t j = 0; j < down.taps; ++j) {
      const int64_t y = source_along(down, window_.transposed, at_[1], j);
      for (int64_t i = 0; i < across.taps; ++i) {
        const int64_t x = source_along(across, window_.transposed, at_[0], i);
        *source++ = std::min({x, y, z}) < 0 ? -1 : (z * down.length + y) * across.length + x;
      }
    }
  }
  for (size_t axis = 0; axis < window_.slides.size() && ++at_[axis] == sizes_[axis]; ++axis)
    at_[axis] = 0;
  return sources_;
}

std::vector<Window> window_forms(const SuiteRequest& request, size_t dimensions) {
  if (request.size == SuiteSize::timing) return {};
  const bool brief = request.size == SuiteSize::quick || request.size == SuiteSize::classic;
  Stream stream(dimensions, 0, 0);
  std::vector<Window> forms(brief ? 4 : request.thorough() ? 400 : 40);
  for (Window& form : forms) {
    for (size_t axis = 0; axis < dimensions; ++axis)
      form.slides[axis] = draw_slide(stream, 24 / dimensions);
    form.channels = stream.pick(Sizes{1, 2, 3, 5});
    form.batches = stream.pick(Sizes{1, 1, 2, 3});
  }
  if (brief) return forms;
  // One size at the edge of a tile or a launch, and the others tiny.
  const auto add = [&]() -> Window& {
    Window& form = forms.emplace_back();
    std::fill_n(form.slides.begin(), dimensions, Slide{2, 2});
    return form;
  };
  for (const int64_t size : around({8, 32, 128, 256})) {
    add().slides[0] = {size, 3, 1, 1};
    add().channels = size;
    if (size < 40) add().slides[0] = {size + 2, size};
  }
  for (const int64_t size : {1025, 65537}) {
    for (size_t axis = 0; axis < dimensions; ++axis) add().slides[axis] = {size};
    add().batches = size;
  }
  add().channels = 1025;
  // Windows that lie wholly in the padding.
  add().slides[0] = {3, 2, 1, 4};
  return forms;
}

}  // namespace test_ops
