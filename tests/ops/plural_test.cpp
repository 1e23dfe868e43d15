#include "ops/plural.hpp"

#include <gtest/gtest.h>

namespace test_ops {

TEST(Plural, FollowsTheNounAndTheCount) {
  EXPECT_EQ(plural("query"), "queries");
  EXPECT_EQ(plural("key"), "keys");
  EXPECT_EQ(plural("batch"), "batches");
  EXPECT_EQ(counted(0, "node"), "0 nodes");
  EXPECT_EQ(counted(1, "likely cause"), "1 likely cause");
}

}  // namespace test_ops
