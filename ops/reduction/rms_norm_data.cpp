// The input data of RMS_NORM. Stored seeds depend on every draw here, and on their order.

#include <cmath>

#include "ops/data/row_draws.hpp"
#include "ops/reduction/rms_norm.hpp"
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

void make_norm_row_hard(Stream& stream, int64_t style, float eps, std::span<float> row) {
  switch (style) {
    case 0:  // An eps that is dropped, or added in the wrong place.
      return rescale(row, std::max(std::sqrt(eps), 0x1p-20F));
    case 1:  // Squares in f16.
      return rescale(row, 3e4F);
    case 2:  // A mean that is subtracted, as in a layer norm.
      return rescale(row, 1, 8);
    case 3:  // The massive activations of real models.
      row[edge_biased_lane(stream, std::ssize(row))] = 5000;
      return;
    default:  // A division by the row's size before eps has joined it.
      return rescale(row, eps > 0 ? 0 : 1);
  }
}

}  // namespace

void RmsNorm::generate(const Sample& sample) const {
  Stream stream = sample.stream(values);
  constexpr int64_t styles = 5;
  const int64_t first_style = stream.below(styles);
  sample.fill_rows(values, stream, [&](int64_t row, std::span<float> x) {
    if (sample.draw.profile == Profile::exact) make_norm_row_exact(stream, x);
    if (sample.draw.profile == Profile::hard)
      make_norm_row_hard(stream, (first_style + row) % styles, eps, x);
    if (sample.draw.profile == Profile::overflow)
      x[edge_biased_lane(stream, std::ssize(x))] = overflow_size;
    // Far outside f16, with squares that f32 still holds.
    if (sample.draw.profile == Profile::extreme) rescale(x, row % 2 == 0 ? 0x1p40F : 0x1p-40F);
  });
}

}  // namespace test_ops
