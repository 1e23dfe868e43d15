#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "reference/bounded/rounding.hpp"

namespace test_ops {

/// What a backend may round. docs/tolerances.md describes each field.
struct Contract {
  std::string name;

  FloatFormat activations{};
  /// Above zero, activations are quantized in blocks to integers of at most this size.
  int activation_levels = 0;
  int64_t block = 32;
  /// The levels span a block from its least value to its largest, not from -largest.
  bool asymmetric = false;
  FloatFormat block_scales{};
  bool unrounded_sums = false;

  FloatFormat weights{};
  /// Each row of weights is quantized again, to 8 bits under one scale.
  bool requantized_rows = false;
  FloatFormat weight_scales{};
  bool scale_products = false;
  bool truncated_dots = false;

  FloatFormat accumulator{};
  int64_t terms_per_rounding = 1;

  FloatFormat output{};

  FloatFormat exp_argument{};
  double exp_ulps = 4;
  /// The argument of exp may be raised to this.
  double exp_floor = -INFINITY;

  bool flushes_subnormals = false;
  Approximations approximations{};
  int64_t scan_chunk = 64;

  bool has_4_bit_activations() const { return activation_levels > 0 && activation_levels < 127; }

  /// What it allows in the steps of a formula.
  Rounding rounding() const {
    return {activations,    flushes_subnormals, exp_ulps,   accumulator, terms_per_rounding,
            approximations, exp_argument,       scan_chunk, exp_floor};
  }

  /// The largest absolute error of rounding a value below the format's normal range.
  double underflow(const FloatFormat& format) const {
    return format.smallest_normal * (flushes_subnormals ? 1 : format.unit());
  }

  /// The largest error of rounding an f32 to the format; 0 if the format holds it.
  double rounding_error(const FloatFormat& format, double value) const {
    if (format == f32_format || format.holds(static_cast<float>(value))) return 0;
    return format.worst_error() * std::abs(value) + underflow(format);
  }
};

}  // namespace test_ops
