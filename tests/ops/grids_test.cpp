#include "ops/cases/derived/grids.hpp"

#include <gmock/gmock.h>

#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

TEST(Grids, HoldEveryCombinationOfTheirChoices) {
  std::vector<std::string> texts;
  for (const Case& subject : grid_cases(
           "# A comment.\n\nARGMAX()\nMUL_MAT(type_a={quantized},m={1..2},n={3|8..16..8},k=32)\n",
           {Type{}, type_named("q8_0")},
           [](const Recipe& op) { return op.family == Family::product; }))
    texts.push_back(case_text(subject));
  ASSERT_EQ(texts.size(), 6);
  EXPECT_EQ(texts[0], "MUL_MAT(type_a=q8_0,type_b=f32,m=1,n=3,k=32)");
  EXPECT_EQ(texts[5], "MUL_MAT(type_a=q8_0,type_b=f32,m=2,n=16,k=32)");
}

}  // namespace
}  // namespace test_ops
