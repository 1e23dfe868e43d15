#include "ops/formats/fp8_codec.hpp"

#include <cmath>

#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

class Fp8Codec final : public Codec {
 public:
  /// Codes above `largest_code` are infinities and NaNs, and are never written.
  Fp8Codec(int fraction_bits, int largest_code)
      : fraction_bits_(fraction_bits), least_exponent_(2 - (1 << (6 - fraction_bits))) {
    const int one = 1 << fraction_bits;
    for (int code = 0; code < sign_bit; ++code) {
      const int significand = code < one ? code : one + code % one;
      const float size =
          static_cast<float>(significand) *
          power_of_two(least_exponent_ + std::max(code / one - 1, 0) - fraction_bits);
      values_[code] = code <= largest_code ? size : NAN;
      values_[code + sign_bit] = -values_[code];
    }
    largest_ = values_[largest_code];
  }

  void decode(const std::byte* blocks, std::span<float> values) const override {
    for (; !values.empty(); values = values.subspan(block_size), blocks += block_bytes) {
      const auto scale = load<float>(blocks + block_size);
      for (int i = 0; i < block_size; ++i)
        values[i] = scale * values_[static_cast<uint8_t>(blocks[i])];
    }
  }

  void encode(std::span<const float> values, std::byte* blocks) const override {
    for (; !values.empty(); values = values.subspan(block_size), blocks += block_bytes) {
      const auto [least, most] = std::ranges::minmax(values.first(block_size));
      const float scale = std::max(most, -least) / largest_;
      for (int i = 0; i < block_size; ++i) blocks[i] = code_of(scale > 0 ? values[i] / scale : 0);
      store(blocks + block_size, scale);
    }
  }

  /// E5M2 holds no odd integer above this.
  int largest_level() const override { return 7; }

  void write_exact(Stream& stream, int exponent, std::byte* block) const override {
    for (int i = 0; i < block_size; ++i)
      block[i] = code_of(static_cast<float>(stream.between(-largest_level(), largest_level())));
    store(block + block_size, power_of_two(exponent));
  }

 private:
  static constexpr int block_size = 128;
  static constexpr int block_bytes = block_size + sizeof(float);
  static constexpr int sign_bit = 128;

  /// To nearest, with ties to even.
  std::byte code_of(float value) const {
    const float size = std::min(largest_, std::abs(value));
    const int exponent = std::max(std::ilogb(size), least_exponent_);
    const auto steps =
        static_cast<int>(nearest_integer(size * power_of_two(fraction_bits_ - exponent)));
    const int code = ((exponent - least_exponent_) << fraction_bits_) + steps;
    return static_cast<std::byte>(std::signbit(value) ? code + sign_bit : code);
  }

  int fraction_bits_;
  /// Of a normal number.
  int least_exponent_;
  float largest_ = 0;
  std::array<float, 256> values_{};
};

}  // namespace

void add_fp8_codecs(Codecs& codecs) {
  codecs.add(type_named("fp8_e4m3"), std::make_shared<Fp8Codec>(3, 0x7E));
  codecs.add(type_named("fp8_e5m2"), std::make_shared<Fp8Codec>(2, 0x7B));
}

}  // namespace test_ops
