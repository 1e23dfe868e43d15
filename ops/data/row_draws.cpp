// Stored seeds depend on every draw here, and on their order.

#include "ops/data/row_draws.hpp"

#include <algorithm>

namespace test_ops {

void keep_finite(const Type& type, std::span<float> row) {
  // With room for an addend.
  constexpr float largest = 60000;
  if (type.name != "f16") return;
  for (float& value : row) value = std::clamp(value, -largest, largest);
}

int64_t edge_biased_lane(Stream& stream, int64_t lanes) {
  switch (stream.below(6)) {
    case 0:
      return 0;
    case 1:
      return lanes - 1;
    case 2:
      return lanes - 1 - stream.below(std::min<int64_t>(lanes, 32));
    default:
      return stream.below(lanes);
  }
}

void mask_lanes(Stream& stream, std::span<float> row) {
  const int64_t lanes = std::ssize(row);
  const int64_t open = edge_biased_lane(stream, lanes);
  const float kept = row[open];
  const int64_t style = stream.below(4);
  if (style == 0) std::fill(row.begin() + open, row.end(), masked);
  if (style == 1) std::fill(row.begin(), row.begin() + open, masked);
  if (style == 2) {
    const int64_t tile = int64_t{8} << stream.below(6);
    for (int64_t start = 0; start < lanes; start += tile) {
      if (stream.one_in(2)) std::fill_n(&row[start], std::min(tile, lanes - start), masked);
    }
  }
  row[open] = kept;
}

}  // namespace test_ops
