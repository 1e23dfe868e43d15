#include "seeds/stream.hpp"

#include <Random123/philox.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "seeds/philox.hpp"
#include "seeds/run_seed.hpp"

namespace test_ops {

TEST(Philox, AgreesWithRandom123) {
  EXPECT_TRUE(rc::check([](std::array<uint32_t, 4> counter, std::array<uint32_t, 2> key) {
    counter[0] &= ~31U;
    std::array<uint32_t, 128> words{};
    philox_blocks(counter, key, words);
    for (uint32_t i = 0; i < words.size(); ++i) {
      const auto block = philox4x32_R(
          10, {{counter[0] + i / 4, counter[1], counter[2], counter[3]}}, {{key[0], key[1]}});
      RC_ASSERT(words[i] == block.v[i % 4]);
    }
  }));
}

TEST(Stream, BulkDrawsAreTheSingleOnes) {
  Stream bulk(1, 2, 3);
  Stream single(1, 2, 3);
  std::vector<float> values(1000);
  bulk.fill_uniform(values);
  for (const float value : values) ASSERT_EQ(value, single.uniform());
}

TEST(Stream, KeySampleAndTensorEachMatter) {
  const uint32_t word = Stream(1, 2, 3).word();
  EXPECT_NE(word, Stream(1 + (uint64_t{1} << 32), 2, 3).word());
  EXPECT_NE(word, Stream(1, 2 + (uint64_t{1} << 32), 3).word());
  EXPECT_NE(word, Stream(1, 2, 4).word());
}

TEST(RunSeed, ParsesDecimalAndHexAndNothingElse) {
  EXPECT_EQ(parse_seed("010"), 10U);
  EXPECT_EQ(parse_seed(seed_text(UINT64_MAX)), UINT64_MAX);
  for (const char* bad : {"", "-1", "0x", "1.5", "18446744073709551616", "12 "})
    EXPECT_THROW(parse_seed(bad), std::invalid_argument) << bad;
}

}  // namespace test_ops
