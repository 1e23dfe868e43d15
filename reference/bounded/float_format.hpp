#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

namespace test_ops {

/// A floating-point format that values may be rounded to.
struct FloatFormat {
  int significand_bits = 24;
  double smallest_normal = 0x1p-126;
  /// Whether the rounding may be toward zero.
  bool truncates = false;

  /// The largest relative error of rounding to nearest.
  double unit() const { return std::bit_cast<double>(int64_t{1023 - significand_bits} << 52); }
  /// The same of the format's own rounding.
  double worst_error() const { return truncates ? 2 * unit() : unit(); }
  /// 4 * (1 - unit) / smallest_normal, without the division, since every step of a formula asks.
  double largest() const {
    constexpr int64_t twice_the_bias = int64_t{2046} << 52;
    return 4 * (1 - unit()) *
           std::bit_cast<double>(twice_the_bias - std::bit_cast<int64_t>(smallest_normal));
  }
  bool holds(float value) const {
    const uint32_t dropped_bits = (1U << (24 - significand_bits)) - 1;
    return (std::bit_cast<uint32_t>(value) & dropped_bits) == 0 &&
           (value == 0 || std::abs(value) >= smallest_normal);
  }
  /// Whether rounding would change none of them. It has no branch, so that it vectorizes.
  template <typename Number>
  bool holds_all(std::span<const Number> values) const {
    using Bits = std::conditional_t<sizeof(Number) == 4, uint32_t, uint64_t>;
    const Bits dropped_bits =
        (Bits{1} << (std::numeric_limits<Number>::digits - significand_bits)) - 1;
    const auto least = static_cast<Number>(smallest_normal);
    const auto most = static_cast<Number>(largest());
    Bits lost = 0;
    for (const Number value : values) {
      const Number size = value == 0 ? 1 : std::abs(value);
      lost |= std::bit_cast<Bits>(value) & dropped_bits;
      lost |= size >= least ? 0 : 1;
      lost |= size <= most ? 0 : 1;
    }
    return lost == 0;
  }
  /// To nearest, with ties to even, subnormals, and infinity past the largest number.
  double nearest(double value) const {
    if (!(std::abs(value) <= 2 * largest())) return value * INFINITY;
    constexpr uint64_t exponent_bits = uint64_t{0x7FF} << 52;
    const auto power = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & exponent_bits);
    const double gap = 2 * unit() * std::max(power, smallest_normal);
    // A double of this size has no bits below the gap.
    const double shift = 0x1.8p52 * gap;
    const double rounded = std::copysign((value + shift) - shift, value);
    return std::abs(rounded) > largest() ? std::copysign(INFINITY, value) : rounded;
  }
  bool operator==(const FloatFormat&) const = default;
};

inline constexpr FloatFormat f32_format{};
inline constexpr FloatFormat tf32_format{11, 0x1p-126, true};
inline constexpr FloatFormat f16_format{11, 0x1p-14};
inline constexpr FloatFormat bf16_format{8, 0x1p-126};
/// A bf16, and another for what that leaves over.
inline constexpr FloatFormat split_bf16_format{16, 0x1p-126};
/// 8-bit floats under a scale that may be any number, so that no value is sure to be held.
inline constexpr FloatFormat scaled_e4m3_format{4, 0x1p-126};

}  // namespace test_ops
