#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

namespace test_ops {

/// A floating-point format that values may be rounded to.
struct FloatFormat {
  int significand_bits = 24;
  double smallest_normal = 0x1p-126;
  /// Whether the rounding may be toward zero.
  bool truncates = false;

  /// The largest relative error of rounding to nearest.
  double unit() const { return 1.0 / static_cast<double>(1 << significand_bits); }
  bool holds(float value) const {
    const uint32_t dropped_bits = (1U << (24 - significand_bits)) - 1;
    return (std::bit_cast<uint32_t>(value) & dropped_bits) == 0 &&
           (value == 0 || std::abs(value) >= smallest_normal);
  }
  bool operator==(const FloatFormat&) const = default;
};

inline constexpr FloatFormat f32_format{};
inline constexpr FloatFormat tf32_format{11, 0x1p-126, true};
inline constexpr FloatFormat f16_format{11, 0x1p-14};
inline constexpr FloatFormat bf16_format{8, 0x1p-126};

/// What a backend may round. docs/tolerances.md describes each field.
struct Contract {
  std::string name;

  FloatFormat activations;
  /// Above zero, activations are quantized in blocks to integers of at most this size.
  int activation_levels = 0;
  int64_t block = 32;
  /// The levels span a block from its least value to its largest, not from -largest.
  bool asymmetric = false;
  FloatFormat block_scales;
  bool unrounded_sums = false;

  FloatFormat weights;
  /// Each row of weights is quantized again, to 8 bits under one scale.
  bool requantized_rows = false;
  FloatFormat weight_scales;
  bool scale_products = false;
  bool truncated_dots = false;

  FloatFormat accumulator;
  int64_t terms_per_rounding = 1;

  FloatFormat output;

  FloatFormat exp_argument;
  double exp_ulps = 4;
  /// The argument of exp may be raised to this.
  double exp_floor = -INFINITY;

  bool flushes_subnormals = false;

  bool has_4_bit_activations() const { return activation_levels > 0 && activation_levels < 127; }

  /// The largest relative error of a sum of terms of one sign: a chain of additions, a tree over
  /// the chains, and a few steps after it.
  double positive_sum_error(int64_t terms) const {
    const auto count = static_cast<double>(terms);
    return (count / static_cast<double>(terms_per_rounding) + std::log2(count) + 8) *
           accumulator.unit();
  }

  /// The largest absolute error of rounding a value below the format's normal range.
  double underflow(const FloatFormat& format) const {
    return format.smallest_normal * (flushes_subnormals ? 1 : format.unit());
  }

  /// The largest error of rounding an f32 to the format; 0 if the format holds it.
  double rounding_error(const FloatFormat& format, double value) const {
    if (format == f32_format || format.holds(static_cast<float>(value))) return 0;
    return format.unit() * (format.truncates ? 2 : 1) * std::abs(value) + underflow(format);
  }
};

}  // namespace test_ops
