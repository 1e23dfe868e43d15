#include "ops/formats/codec.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "ops/tensor/half.hpp"

namespace test_ops {

TEST(Half, EveryValueSurvivesAndTiesGoToEven) {
  for (uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    ASSERT_EQ(to_f16(from_f16(bits)), bits);
    ASSERT_EQ(to_f16(-(from_f16(bits) + from_f16(bits + 1)) / 2), 0x8000 | (bits + bits % 2));
  }
  EXPECT_EQ(from_f16(0x3C00), 1);
  EXPECT_EQ(from_f16(1), 0x1p-24F);
  EXPECT_EQ(from_f16(to_f16(65520)), INFINITY);
  EXPECT_TRUE(std::isnan(from_f16(to_f16(NAN))));
  EXPECT_EQ(from_bf16(to_bf16(257)), 256);
}

TEST(Codec, F16RowsAgreeWithSingleValues) {
  const Codecs codecs;
  std::vector<float> values;
  for (uint32_t half = 0; half < 0x7C00; ++half) {
    const float tie = (from_f16(half) + std::min(from_f16(half + 1), 65536.0F)) / 2;
    values.insert(values.end(), {-from_f16(half), tie, std::nextafter(tie, 0.0F)});
  }
  values.push_back(-INFINITY);
  std::vector<uint16_t> halves(values.size());
  std::vector<float> back(values.size());
  codecs.of(type_named("f16")).encode(values, reinterpret_cast<std::byte*>(halves.data()));
  codecs.of(type_named("f16")).decode(reinterpret_cast<std::byte*>(halves.data()), back);
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(halves[i], to_f16(values[i])) << values[i];
    ASSERT_EQ(back[i], from_f16(halves[i]));
  }
}

TEST(Codec, Q2_0WorkedExample) {
  // A scale of 0.5; codes 0 to 3 from the low bits up, which stand for -1 to 2.
  std::array<std::byte, 18> block{std::byte{0x00}, std::byte{0x38}, std::byte{0xE4}};
  block[17] = std::byte{0x9B};
  std::vector<float> values(64);
  Codecs().of(type_named("q2_0")).decode(block.data(), values);
  EXPECT_EQ(std::vector(values.begin(), values.begin() + 5),
            (std::vector<float>{-0.5, 0, 0.5, 1, -0.5}));
  EXPECT_EQ(std::vector(values.begin() + 60, values.end()), (std::vector<float>{1, 0.5, 0, 0.5}));
}

TEST(Codec, EncodersComeAsCloseAsTheirBitsAllow) {
  const Codecs codecs;
  for (const Type& type : codecs.types()) {
    std::vector<float> values(4096);
    std::vector<float> decoded(values.size());
    std::vector<std::byte> bytes(type.bytes(std::ssize(values)));
    Stream(1, 0, 0).fill_uniform(std::span(values).subspan(256));
    codecs.of(type).encode(values, bytes.data());
    codecs.of(type).decode(bytes.data(), decoded);
    double error = 0;
    for (size_t i = 0; i < values.size(); ++i) error += std::pow(values[i] - decoded[i], 2);
    const double bits = std::min(std::floor(8.0 * static_cast<double>(type.block_bytes) /
                                            static_cast<double>(type.block_size)),
                                 8.0);
    EXPECT_LT(error / (4096.0 / 3), 5.5 * std::pow(4, -bits)) << type.name;
    EXPECT_LT(std::abs(decoded[7]), 1e-30) << type.name;
  }
}

}  // namespace test_ops
