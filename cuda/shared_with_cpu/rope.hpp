#pragma once

#include <cmath>

#include "cuda/shared_with_cpu/numbers.hpp"

namespace test_ops::kernels {

struct TwoLanes {
  float first;
  float second;
};

/// Rows of adjacent f32 or f16 values: heads, then tokens, then batches. `out` may be `values`.
struct RopeCall {
  Operand values;
  Destination out;
  const int32_t* positions = nullptr;
  const float* factors = nullptr;
  RowGrid grid;
  int64_t lanes = 2;
  int64_t first_turned = 0;
  int64_t turned_pairs = 1;
  /// From the first lane of a pair that turns to its second.
  int64_t pair_distance = 1;
  float log2_base = 1;
  float frequency_scale = 1;
  float magnitude = 1;
  /// YaRN leaves this share of an angle unscaled up to one pair, and none from another on.
  float unscaled_share = 0;
  float ramp_start = 0;
  float ramp_length = 1;

  /// The cosine and sine of a pair's angle, times the magnitude.
  TEST_OPS_SHARED TwoLanes turn(float position, int64_t pair) const {
    const auto number = static_cast<float>(pair);
    float angle = position * exp2f(-log2_base * number / static_cast<float>(turned_pairs));
    if (factors != nullptr) angle /= factors[pair];
    const float kept =
        unscaled_share * (1 - fminf(fmaxf((number - ramp_start) / ramp_length, 0), 1));
    angle *= kept + (1 - kept) * frequency_scale;
    return {magnitude * cosf(angle), magnitude * sinf(angle)};
  }

  /// Pairs are counted from the first that turns. Those that do not follow, around the row's end.
  TEST_OPS_SHARED int64_t lane_of(int64_t pair, int side) const {
    if (pair >= turned_pairs) return (first_turned + 2 * pair + side) % lanes;
    return first_turned + (pair_distance == 1 ? 2 * pair : pair) + side * pair_distance;
  }

  TEST_OPS_SHARED void rotate(const uint8_t* from, uint8_t* to, int64_t pair, TwoLanes by) const {
    const int64_t first = lane_of(pair, 0) * values.element;
    const int64_t second = lane_of(pair, 1) * values.element;
    const float x = read_float(values.format, from + first);
    const float y = read_float(values.format, from + second);
    write_float(out.format, to + first, x * by.first - y * by.second);
    write_float(out.format, to + second, x * by.second + y * by.first);
  }
};

}  // namespace test_ops::kernels
