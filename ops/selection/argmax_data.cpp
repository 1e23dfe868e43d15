// The input data of ARGMAX. Stored seeds depend on every draw here, and on their order.

#include <algorithm>

#include "ops/data/row_draws.hpp"
#include "ops/selection/argmax.hpp"

namespace test_ops {
namespace {

void make_peak_hard(Stream& stream, int64_t style, std::span<float> row) {
  const int64_t peak = edge_biased_lane(stream, std::ssize(row));
  switch (style) {
    case 0:  // Padding lanes that join as zeros, and comparisons in a narrower type.
      row[peak] = 1 + 0x1p-20F;
      return rescale(row, 1, -8);
    case 1:  // What a sampler's constraints leave.
      return mask_lanes(stream, row);
    case 2:
      row[peak] = -masked;
      return;
    case 3:
      return rescale(row, 1e30F, -2e30F);
    default:  // A search that starts from a finite value, and from no position.
      std::ranges::fill(row, masked);
  }
}

}  // namespace

void Argmax::generate(const Sample& sample) const {
  Stream stream = sample.stream(values);
  constexpr int64_t styles = 5;
  const int64_t first_style = stream.below(styles);
  sample.fill_rows(values, stream, [&](int64_t row, std::span<float> x) {
    if (sample.draw.profile == Profile::exact) {
      // One peak where reductions forget it; or ties, whose positions must not be mixed.
      x[row == 0 ? ne[0] - 1 : edge_biased_lane(stream, ne[0])] = 2;
      for (int64_t ties = row % 3; ties > 0; --ties) x[stream.below(ne[0])] = 2;
    }
    // Cases of a few rows have none of -inf, so that a known fault there does not hide the rest.
    if (sample.draw.profile == Profile::hard)
      make_peak_hard(stream, (first_style + row) % (row < styles ? styles - 1 : styles), x);
    // Subnormal numbers, and the largest ones.
    if (sample.draw.profile == Profile::extreme) rescale(x, row % 2 == 0 ? 0x1p-130F : 0x1p127F);
  });
}

}  // namespace test_ops
