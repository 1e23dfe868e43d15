#include "tolerances/product/fp4_rounding.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace test_ops {
namespace {

using Block = std::span<const float>;

constexpr float largest_e2m1 = 6;
constexpr float largest_e4m3 = 448;

float peak_of(Block block) {
  return std::abs(std::ranges::max(block, {}, [](float value) { return std::abs(value); }));
}

float to_e2m1(float value) {
  const float size = std::min(std::abs(value), largest_e2m1);
  const float gap = size < 2 ? 0.5F : size < 4 ? 1 : 2;
  return std::copysign(std::nearbyint(size / gap) * gap, value);
}

float e4m3_value(int code) {
  const auto significand = static_cast<float>(code < 8 ? code : 8 + code % 8);
  return std::ldexp(significand, std::max(code / 8, 1) - 10);
}

/// Returns the sum of the squared errors.
float round_block(Block block, float scale, std::span<float> residual) {
  float energy = 0;
  for (size_t i = 0; i < block.size(); ++i) {
    residual[i] = (scale == 0 ? 0 : to_e2m1(block[i] / scale) * scale) - block[i];
    energy += residual[i] * residual[i];
  }
  return energy;
}

/// The power of two that brings the peak nearest to 4.
float mxfp4_scale(Block block) {
  return std::exp2(std::nearbyint(std::log2(peak_of(block))) - 2);
}

/// The best of the five E4M3 multiples of `unit` around the one that brings the peak to 6.
float nvfp4_scale(Block block, float unit, std::span<float> scratch) {
  constexpr int last_code = 0x7E;
  const float wanted = peak_of(block) / largest_e2m1;
  int nearest = 0;
  while (nearest < last_code && (e4m3_value(nearest) + e4m3_value(nearest + 1)) / 2 * unit < wanted)
    ++nearest;
  const auto scale_at = [&](int shift) {
    return unit * e4m3_value(std::clamp(nearest + shift, 0, last_code));
  };
  const auto error_at = [&](int shift) { return round_block(block, scale_at(shift), scratch); };
  return scale_at(std::ranges::min(std::array{0, -1, 1, -2, 2}, {}, error_at));
}

}  // namespace

bool fp4_residual(const Type& weights, std::span<const float> x, std::span<float> residual) {
  const bool microscaled = weights.name == "mxfp4";
  if (!microscaled && weights.name != "nvfp4") return false;
  const size_t length = microscaled ? 32 : 16;
  const float unit = peak_of(x) / (largest_e2m1 * largest_e4m3);
  for (size_t start = 0; start < x.size(); start += length) {
    const Block block = x.subspan(start, length);
    const std::span<float> errors = residual.subspan(start, length);
    round_block(block, microscaled ? mxfp4_scale(block) : nvfp4_scale(block, unit, errors), errors);
  }
  return true;
}

}  // namespace test_ops
