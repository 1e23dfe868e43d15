// The formulas, on inputs whose results are known without them.
#include "tests/reference/result_of.hpp"

namespace test_ops {
namespace {

using testing::ElementsAre;

TEST(Formulas, OfUnaryOps) {
  const std::map<std::string, Values> at_minus_one_and_a_half = {
      {"SILU", {-0.2689414, 0.3112297}},
      {"GELU", {-0.1588080, 0.3457140}},
      {"GELU_ERF", {-0.1586553, 0.3457312}},
      {"ELU", {-0.6321206, 0.5}},
      {"SOFTPLUS", {0.3132617, 0.9740770}},
      {"HARDSWISH", {-1.0 / 3, 0.2916667}},
      {"ROUND", {-1, 1}},
      {"SCALE", {-2, 1}}};
  for (const auto& [op, values] : at_minus_one_and_a_half)
    EXPECT_THAT(result_of(op + "(ne=[2,1,1,1])", {{-1, 0.5}}), is_about(values)) << op;
}

TEST(Formulas, AGateIsTheFirstHalfUnlessSwapped) {
  EXPECT_THAT(result_of("REGLU(ne_a=[4,1,1,1])", {{-1, 2, 3, -4}}), ElementsAre(0, -8));
  EXPECT_THAT(result_of("REGLU(ne_a=[4,1,1,1],swapped=1)", {{-1, 2, 3, -4}}), ElementsAre(-3, 0));
}

TEST(Formulas, ASmallerOperandRepeats) {
  EXPECT_THAT(result_of("SUB(ne=[1,2,1,1],nr=[2,1,1,1])", {{10, 20, 30, 40}, {1, 2}}),
              ElementsAre(9, 19, 28, 38));
}

TEST(Formulas, OfNorms) {
  EXPECT_THAT(result_of("NORM(ne=[2,1,1,1],eps=3)", {{5, 7}}), is_about({-0.5, 0.5}));
  EXPECT_THAT(result_of("L2_NORM(ne=[2,2,1,1],eps=10)", {{3, 4, 30, 40}}),
              is_about({0.3, 0.4, 0.6, 0.8}));
  // The sums are 3 and -3, so the norm is 1 and -1. It is the second output.
  EXPECT_THAT(
      result_of("RMS_NORM_MUL_ADD(ne=[2,1,1,1],eps=0,keep_norm=1)", {{0, -7}, {2, 3}, {1, 1}}),
      is_about({3, -2, 1, -1}));
}

TEST(Formulas, ACopyKeepsTheOrderAndRoundsToNearest) {
  EXPECT_THAT(result_of("CPY(type_dst=f16,ne_src=[2,2,1,1],ne_dst=[4,1,1,1])",
                        {{2049, 2051, 65519, 65520}}),
              ElementsAre(2048, 2052, 65504, INFINITY));
  EXPECT_THAT(result_of("CPY(type_dst=i32,ne_src=[2,1,1,1])", {{-1.75, 2.5}}), ElementsAre(-1, 2));
  EXPECT_THAT(result_of("CPY(type_src=i32,ne_src=[1,1,1,1])", {{16777219}}), ElementsAre(16777220));
  EXPECT_EQ(graph_of(parse_case("CONT(ne=[2,3,5,7],permute=[1,2,0,3])")).outputs[0].layout.shape,
            (Shape{5, 2, 3, 7}));
}

TEST(Formulas, RowsArePickedAndPlacedByTheirNumbers) {
  EXPECT_THAT(result_of("GET_ROWS(n=1,m=3,r=2,be1=2)", {{1, 2, 3, 4, 5, 6}, {2, 0, 1, 1}}),
              ElementsAre(3, 1, 5, 5));
  EXPECT_THAT(result_of("SET_ROWS(ne=[1,3,1,1],nr23=[2,1],r=1)", {{8, 9}, {1}, {1, 2, 3, 4, 5, 6}}),
              ElementsAre(1, 8, 3, 4, 9, 6));
}

}  // namespace
}  // namespace test_ops
