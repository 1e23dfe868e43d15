// Where several outputs are right, each of them passes, and no other does.
#include "tests/reference/result_of.hpp"
#include "tolerances/judge.hpp"

namespace test_ops {
namespace {

class Answers {
 public:
  Answers(const std::string& text, const std::vector<Values>& inputs) : drawn_(text) {
    set_inputs(drawn_, inputs);
  }

  bool accepts(const Values& got) const {
    const Values expected = reference_near(drawn_.subject, drawn_.sample, got, ReferenceMode::f32);
    return !judge(drawn_.subject, drawn_.sample, got, expected, {std::nullopt, {Contract{}}})
                .failed();
  }

 private:
  DrawnSample drawn_;
};

TEST(SeveralAnswers, ASortMayOrderTiesEitherWay) {
  const Answers sort("ARGSORT(ne=[4,1,1,1])", {{2, 0.0, -0.0, -INFINITY}});
  EXPECT_TRUE(sort.accepts({3, 1, 2, 0}));
  EXPECT_TRUE(sort.accepts({3, 2, 1, 0}));
  for (const Values& wrong : {Values{3, 1, 1, 0}, {1, 3, 2, 0}, {3, 1, 2, 4}, {-1, 1, 2, 0}})
    EXPECT_FALSE(sort.accepts(wrong)) << testing::PrintToString(wrong);
}

TEST(SeveralAnswers, TheLargestComeInAnyOrder) {
  const Answers top("TOP_K(ne=[4,1,1,1],k=2)", {{5, 1, 9, 5}});
  for (const Values& right : {Values{2, 0}, {0, 2}, {3, 2}}) EXPECT_TRUE(top.accepts(right));
  for (const Values& wrong : {Values{0, 3}, {2, 2}, {2, 1}}) EXPECT_FALSE(top.accepts(wrong));
}

TEST(SeveralAnswers, ARoutersWeightIsThatOfTheExpertThatItChose) {
  // The scores are 1/2, 1, and next to 0. With their biases the first two tie.
  const Answers router("TOPK_MOE(ne=[3,1,1,1],bias_probs=1,gating_func=sigmoid)",
                       {{0, 40, -40}, {0.5, 0, 0.9}});
  EXPECT_TRUE(router.accepts({0.5, 0}));
  EXPECT_TRUE(router.accepts({1, 1}));
  EXPECT_FALSE(router.accepts({1, 0}));
  EXPECT_FALSE(router.accepts({std::exp(-40), 2}));
}

TEST(SeveralAnswers, ATinyGradientMayVanishOnTheWay) {
  // 1e-3 * sigmoid(-82) is below the normal floats, and 81 times as much is not.
  const Answers back("SILU_BACK(ne=[2,1,1,1])", {{1e-3, 1}, {-82, 0}});
  EXPECT_TRUE(back.accepts({0, 0.5}));
  EXPECT_TRUE(back.accepts({-81e-3 * std::exp(-82), 0.5}));
  EXPECT_FALSE(back.accepts({1e-34, 0.5}));
}

TEST(SeveralAnswers, AMaskIsMinusInfinityOrTheLowestFloat) {
  const Answers mask("DIAG_MASK_INF(ne=[2,1,1,1],n_past=0)", {{1, 2}});
  EXPECT_TRUE(mask.accepts({1, -INFINITY}));
  EXPECT_TRUE(mask.accepts({1, -f32_format.largest()}));
  for (const Values& wrong : {Values{1, 2}, {1, -1e30}, {-INFINITY, -INFINITY}})
    EXPECT_FALSE(mask.accepts(wrong));
}

}  // namespace
}  // namespace test_ops
