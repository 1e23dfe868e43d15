#include "ops/formats/fp8_format.hpp"

#include <algorithm>
#include <cmath>

#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

constexpr int fp8_sign_bit = 128;

}  // namespace

Fp8Format::Fp8Format(int fraction_bits, int largest_code)
    : fraction_bits_(fraction_bits), least_exponent_(2 - (1 << (6 - fraction_bits))) {
  const int one = 1 << fraction_bits;
  for (int code = 0; code < fp8_sign_bit; ++code) {
    const int significand = code < one ? code : one + code % one;
    const float size = static_cast<float>(significand) *
                       power_of_two(least_exponent_ + std::max(code / one - 1, 0) - fraction_bits);
    values_[code] = code <= largest_code ? size : NAN;
    values_[code + fp8_sign_bit] = -values_[code];
  }
  largest_ = values_[largest_code];
}

std::byte Fp8Format::code_of(double value) const {
  const double size = std::min<double>(largest_, std::abs(value));
  const int exponent = std::max(std::ilogb(size), least_exponent_);
  const auto steps = static_cast<int>(std::rint(size * power_of_two(fraction_bits_ - exponent)));
  const int code = ((exponent - least_exponent_) << fraction_bits_) + steps;
  return static_cast<std::byte>(std::signbit(value) ? code + fp8_sign_bit : code);
}

const Fp8Format& e4m3_format() {
  static const Fp8Format format(3, 0x7E);
  return format;
}

const Fp8Format& e5m2_format() {
  static const Fp8Format format(2, 0x7B);
  return format;
}

}  // namespace test_ops
