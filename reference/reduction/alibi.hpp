#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "reference/bounded/float_format.hpp"

namespace test_ops {

inline double alibi_slope(double max_bias, int64_t head, int64_t heads) {
  const auto whole = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(heads)));
  // Heads past the largest power of two take the slopes halfway between the first ones.
  const double step =
      head < whole ? static_cast<double>(head + 1) : static_cast<double>(head - whole) + 0.5;
  return std::exp2(-max_bias * step / static_cast<double>(whole));
}

/// Relative to the slope, which is a rounded base raised to about the head's number, with a fast
/// logarithm.
inline double alibi_slope_error(double max_bias, int64_t head) {
  return max_bias == 0 ? 0 : (8 * static_cast<double>(head + 2) + 2 * max_bias) * f32_format.unit();
}

}  // namespace test_ops
