#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace test_ops {

/// Floats of 8 bits.
class Fp8Format {
 public:
  /// Codes above `largest_code` are infinities and NaNs, and are never written.
  Fp8Format(int fraction_bits, int largest_code);

  float value_of(std::byte code) const { return values_[static_cast<uint8_t>(code)]; }
  /// To nearest, with ties to even. What is too large becomes the largest number.
  std::byte code_of(double value) const;
  float largest() const { return largest_; }

 private:
  int fraction_bits_;
  /// Of a normal number.
  int least_exponent_;
  float largest_ = 0;
  std::array<float, 256> values_{};
};

const Fp8Format& e4m3_format();
const Fp8Format& e5m2_format();

}  // namespace test_ops
