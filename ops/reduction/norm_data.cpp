// The input data of the norms. Stored seeds depend on every draw here, and on their order.
#include "ops/reduction/norm_data.hpp"

#include <cmath>

#include "ops/data/row_draws.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

/// A few lanes carry the row, so that a sum which drops one shows however long the row is. Rows
/// differ in size, so that another row's sum shows too.
void make_norm_row_exact(Stream& stream, std::span<float> row) {
  for (float& value : row) value = nearest_integer(3 * value);
  row.back() = 256;
  for (int i = 0; i < 3; ++i) row[edge_biased_lane(stream, std::ssize(row))] = 256 * stream.sign();
  rescale(row, power_of_two(stream.between(-10, -2)));
}

void make_norm_row_hard(Stream& stream, int64_t style, NormData norm, std::span<float> row) {
  const float eps = norm.eps;
  switch (style) {
    case 0:  // An eps that is dropped, or added in the wrong place.
      return rescale(row, std::max(std::sqrt(eps), 0x1p-20F));
    case 1:  // Squares in f16.
      return rescale(row, 3e4F);
    case 2:  // A mean that is wrongly subtracted, or a variance that cancels against it.
      return rescale(row, 1, norm.centres ? 100 : 8);
    case 3:  // The massive activations of real models.
      row[edge_biased_lane(stream, std::ssize(row))] = 5000;
      return;
    default:  // A division by the row's size before eps has joined it.
      return rescale(row, eps > 0 ? 0 : 1);
  }
}

}  // namespace

void draw_norm_rows(const Sample& sample, NormData norm) {
  Stream stream = sample.stream(0);
  const Type& type = sample.input(0).type;
  // Far outside f16 unless that is the type, with squares that f32 still holds.
  const float extreme = type.name == "f16" ? 0x1p15F : 0x1p40F;
  constexpr int64_t styles = 5;
  const int64_t first_style = stream.below(styles);
  sample.fill_rows(0, stream, [&](int64_t row, std::span<float> x) {
    if (sample.draw.profile == Profile::exact) make_norm_row_exact(stream, x);
    // The values of a short row may be all but equal, and then no f32 kernel has their variance.
    if (norm.centres && x.size() > 1)
      x.front() = -std::copysign(x.front() / 2, x.back()) - std::copysign(0.5F, x.back());
    if (sample.draw.profile == Profile::hard)
      make_norm_row_hard(stream, (first_style + row) % styles, norm, x);
    if (sample.draw.profile == Profile::overflow)
      x[edge_biased_lane(stream, std::ssize(x))] = overflow_size;
    if (sample.draw.profile == Profile::extreme) rescale(x, row % 2 == 0 ? extreme : 1 / extreme);
    keep_finite(type, x);
  });
}

void draw_norm_addend(const Sample& sample, uint16_t input, NormData norm) {
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> values) {
    // Small enough to leave a row as small as eps, or carried by a few lanes.
    if (sample.draw.profile == Profile::hard)
      rescale(values, std::max(std::sqrt(norm.eps), 0x1p-20F));
    if (sample.draw.profile != Profile::exact) return;
    for (float& value : values)
      value = nearest_integer(8 * value + std::copysign(1.0F, value)) * 0x1p-10F;
  });
}

void draw_norm_chain(const Sample& sample, NormData norm) {
  draw_norm_rows(sample, norm);
  for (size_t input = 1; input < sample.operands.inputs.size(); ++input)
    draw_norm_addend(sample, static_cast<uint16_t>(input), norm);
}

}  // namespace test_ops
