#include "reference/vector_math.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "reference/values.hpp"

namespace test_ops {

TEST(VectorMath, AgreesWithTheLibrary) {
  EXPECT_TRUE(rc::check([] {
    const double size = std::ldexp(*rc::gen::resize(100, rc::gen::inRange(1, 708 << 20)),
                                   -20 - *rc::gen::inRange(0, 40));
    RC_ASSERT(std::abs(exp_of_negative(-size) / std::exp(-size) - 1) < 1e-15);
    for (const double x : {size, -size})
      RC_ASSERT(std::abs(vector_tanh(x) / std::tanh(x) - 1) < 2e-15);
  }));
  EXPECT_EQ(exp_of_negative(0), 1);
  EXPECT_EQ(exp_of_negative(-INFINITY), 0);
  EXPECT_EQ(vector_tanh(-INFINITY), -1);
  EXPECT_TRUE(std::isnan(exp_of_negative(NAN)) && std::isnan(vector_tanh(NAN)));
}

TEST(VectorMath, ReductionsTakeEachTermOnce) {
  for (size_t count = 0; count < 53; ++count) {
    const auto power = [](size_t i) { return std::ldexp(1, static_cast<int>(i)); };
    EXPECT_EQ(sum_in_lanes(count, power), power(count) - 1);
    EXPECT_EQ(largest_in_lanes(count, 0.5, power), power(count) / 2);
  }
}

TEST(FloatFormat, RoundsToNearestEvenOverItsWholeRange) {
  EXPECT_TRUE(rc::check([] {
    const double value = std::ldexp(*rc::gen::resize(100, rc::gen::inRange(-(1 << 26), 1 << 26)),
                                    *rc::gen::resize(100, rc::gen::inRange(-180, 102)));
    RC_ASSERT(f32_format.nearest(value) == static_cast<float>(value));
  }));
  EXPECT_EQ(f16_format.nearest(65519.99), 65504);
  EXPECT_EQ(f16_format.nearest(65520), INFINITY);
  EXPECT_EQ(f16_format.nearest(-1e308), -INFINITY);
  EXPECT_EQ(f16_format.nearest(0x3p-25), 0x1p-23);
  EXPECT_TRUE(std::signbit(f16_format.nearest(-0x1p-25)) && f16_format.nearest(-0x1p-25) == 0);
  EXPECT_TRUE(std::isnan(f16_format.nearest(NAN)));
}

}  // namespace test_ops
