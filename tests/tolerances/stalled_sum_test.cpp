#include <gmock/gmock.h>

#include "ops/tensor/half.hpp"
#include "tests/drawn_sample.hpp"
#include "tolerances/judge.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {

/// As in whisper's encoder: some speech, and then a silence whose keys are all alike.
TEST(StalledSum, ARightSumInF16PassesOnARunOfLikeKeys) {
  constexpr int64_t keys = 1536;
  constexpr int64_t lanes = 64;
  const DrawnSample drawn("FLASH_ATTN_EXT(hsk=64,hsv=64,nh=1,kv=1536,nb=1,mask=0)");
  drawn.set_row(0, 0, std::vector(lanes, 0.0F));
  float sum = 0;
  for (int64_t key = 0; key < keys; ++key) {
    const float value = key < 256 ? 8 : key < 1280 ? 0.49F : -9.5F;
    drawn.set_row(2, key, std::vector(lanes, value));
    sum = from_f16(to_f16(sum + from_f16(to_f16(value))));
  }
  Sample real = drawn.sample;
  real.draw.profile = Profile::capture;
  const auto fails = [&](double output, const char* contract) {
    const Tolerance tolerance{std::nullopt, {load_rules().contract(contract)}};
    return judge(drawn.subject, real, Values(lanes, output), drawn.expected(), tolerance).failed();
  };
  EXPECT_GT(std::abs(sum / keys - drawn.expected()[0]), 0.2);
  EXPECT_FALSE(fails(sum / keys, "f16-running-sums"));
  EXPECT_TRUE(fails(sum / keys, "f16-activations"));
  EXPECT_TRUE(fails(3, "f16-running-sums"));
}

}  // namespace test_ops
