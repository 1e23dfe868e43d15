// UPSCALE: an image at another size.
#include "ops/window/window.hpp"
#include "reference/families.hpp"

namespace test_ops {
namespace {

struct Tap {
  int64_t source;
  Bounded weight;
};

/// The pixels that one position of the output is mixed from.
using Taps = std::vector<Tap>;

double triangle(double distance) {
  return std::max(1 - distance, 0.0);
}

/// Keys' kernel, with PyTorch's constant.
double cubic(double distance) {
  constexpr double a = -0.75;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance >= 2 ? 0 : a * (distance - 1) * (distance - 2) * (distance - 2);
}

/// One dimension of the input and the output.
struct Resizing {
  Resizing(const Evaluation& at, size_t axis)
      : mode(axis < 2 ? at.node.integer("mode") : nearest_pixel),
        size(at.inputs[0].shape()[axis]),
        from(size),
        to(at.output.shape[axis]),
        unit(at.rounding == nullptr ? 0 : at.rounding->arithmetic.unit()) {
    if ((mode & aligned_corners) == 0 || from == 1 || to == 1) return;
    --from;
    --to;
  }

  /// Where the ratio of the sizes is rounded, a position on the border of two pixels may take
  /// either.
  std::vector<Taps> nearest_choices(int64_t position) const {
    const double ratio = static_cast<double>(to) / static_cast<double>(from);
    const double exact = static_cast<double>(position * from) / static_cast<double>(to);
    const double slack = f32_format.nearest(ratio) == ratio ? 0 : 8 * unit * exact;
    const auto pixel = [&](double x) { return std::min(static_cast<int64_t>(x), size - 1); };
    std::vector<Taps> choices = {{{pixel(exact), 1}}};
    for (const double x : {exact - slack, exact + slack}) {
      if (pixel(x) != pixel(exact)) choices.push_back({{pixel(x), 1}});
    }
    return choices;
  }

  Taps mixed_taps(int64_t position) const {
    const bool is_cubic = (mode & filter_bits) == bicubic_pixel;
    const bool smooths = (mode & antialiased) != 0;
    const double offset = (mode & aligned_corners) != 0 ? 0 : 0.5;
    const double step = static_cast<double>(from) / static_cast<double>(to);
    const double centre = (static_cast<double>(position) + offset) * step - offset;
    const double width = smooths ? std::max(step, 1.0) : 1;
    // The centre is rounded as a whole, and the kernels' slopes are below 2.
    const double shift = 8 * unit * (std::abs(centre) + 1);
    const double error = 2 * shift / width + (is_cubic ? 32 : 4) * unit;
    const double reach = (is_cubic ? 2 : width) + shift;
    Taps taps;
    Bounded total;
    for (auto source = static_cast<int64_t>(std::ceil(centre - reach));
         static_cast<double>(source) <= centre + reach; ++source) {
      // Past the border the last pixel repeats, or with antialiasing the others weigh more.
      if (smooths && (source < 0 || source >= size)) continue;
      const double distance = std::abs(static_cast<double>(source) - centre) / width;
      taps.push_back({std::clamp<int64_t>(source, 0, size - 1),
                      widened(is_cubic ? cubic(distance) : triangle(distance), 0, error)});
      total = total + taps.back().weight;
    }
    for (Tap& tap : taps) tap.weight = smooths ? tap.weight / total : tap.weight;
    return taps;
  }

  /// The first is the true one.
  std::vector<Taps> choices(int64_t position) const {
    return (mode & filter_bits) == nearest_pixel ? nearest_choices(position)
                                                 : std::vector<Taps>{mixed_taps(position)};
  }

  int64_t mode;
  int64_t size;
  int64_t from;
  int64_t to;
  double unit;
};

[[gnu::flatten]] Bounded mixed(const Taps& taps, const Bounded* line, int64_t stride,
                               const Rounding* rounding) {
  Sum sum(rounding);
  for (const Tap& tap : taps) sum.add(line[tap.source * stride] * tap.weight);
  return sum.total();
}

/// Resizes one dimension of a dense tensor, in which its places lie `stride` apart.
BoundedRow resized(const Evaluation& at, const BoundedRow& input, size_t axis, int64_t stride) {
  const Resizing resizing(at, axis);
  const int64_t size_after = at.output.shape[axis];
  const int64_t lines = std::ssize(input) / stride / resizing.size;
  std::vector<std::vector<Taps>> choices(size_after);
  for (int64_t position = 0; position < size_after; ++position) {
    choices[position] = resizing.choices(position);
    // Once, and not in each product.
    for (Taps& taps : choices[position]) {
      for (Tap& tap : taps)
        tap.weight = rounded({tap.weight.value, tap.weight.low, tap.weight.high, at.rounding});
    }
  }
  BoundedRow output;
  output.reserve(lines * size_after * stride);
  for (int64_t line = 0; line < lines; ++line) {
    for (const std::vector<Taps>& own : choices) {
      for (int64_t i = 0; i < stride; ++i) {
        const Bounded* first = &input[line * resizing.size * stride + i];
        Bounded value = mixed(own[0], first, stride, at.rounding);
        for (const Taps& other : std::span(own).subspan(1))
          value = either(value, mixed(other, first, stride, at.rounding));
        output.push_back(value);
      }
    }
  }
  return output;
}

void resample(const Evaluation& at) {
  BoundedRow values = at.inputs[0].read_all();
  int64_t stride = 1;
  for (size_t axis = 0; axis < at.output.shape.size(); stride *= at.output.shape[axis++]) {
    if (axis < 2 || at.output.shape[axis] != at.inputs[0].shape()[axis])
      values = resized(at, values, axis, stride);
  }
  at.write_all(values);
}

}  // namespace

Formulas resampling_formulas() {
  return {{&ops::upscale, resample}};
}

}  // namespace test_ops
