#include <gmock/gmock.h>

#include "harness/search/fuzz.hpp"
#include "ops/cases/suite.hpp"
#include "ops/product/mul_mat.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/selection/count_equal.hpp"
#include "reference/reduction/alibi.hpp"
#include "tests/drawn_sample.hpp"

namespace test_ops {

TEST(Reference, BlasAgreesWithPlainLoops) {
  std::vector<Case> starts = suite_cases({SuiteSize::quick, Codecs().types()});
  std::erase_if(starts, [](const Case& subject) { return op_name(subject) != "MUL_MAT"; });
  const CaseFuzzer fuzzer(starts, Codecs().types(), 1);
  for (uint64_t number = 0, checked = 0; checked < 25; ++number) {
    const Case subject = fuzzer.make(number);
    if (flops_of(subject) > 3e5) continue;
    ++checked;
    const DrawnSample drawn(case_text(subject));
    const Values plain = drawn.expected(ReferenceMode::plain_loops);
    EXPECT_THAT(drawn.expected(), testing::Pointwise(testing::DoubleNear(1e-3), plain))
        << case_text(subject);
    EXPECT_THAT(drawn.expected(ReferenceMode::f64),
                testing::Pointwise(testing::DoubleNear(1e-10), plain));
  }
}

TEST(Reference, ConsecutiveBatchesShareWeights) {
  const DrawnSample drawn("MUL_MAT(m=1,n=1,k=2,bs=[2,1],nr=[2,1],o=2)");
  drawn.set_row(MulMat::weights, 0, {1, 2});
  drawn.set_row(MulMat::weights, 1, {10, 20});
  for (int batch = 0; batch < 4; ++batch)
    drawn.set_row(MulMat::activations, batch, {static_cast<float>(batch), 1});
  EXPECT_EQ(drawn.expected(), (Values{4, 6, 80, 100}));
  EXPECT_TRUE(reference_is_confirmed(drawn.subject, drawn.sample, 2, 80));
  EXPECT_FALSE(reference_is_confirmed(drawn.subject, drawn.sample, 2, 80.01));
}

TEST(Reference, SoftMaxWithMaskAndSink) {
  const DrawnSample drawn("SOFT_MAX(ne=[3,1,1,1],mask=1,sinks=1,scale=2)");
  drawn.set_row(SoftMax::logits, 0, {500, 499.5, 900});
  drawn.set_row(SoftMax::mask_values, 0, {0, 1, -INFINITY});
  drawn.set_row(SoftMax::sink_values, 0, {1000});
  EXPECT_THAT(drawn.expected(),
              testing::Pointwise(testing::DoubleEq(), Values{1.0 / 3, 1.0 / 3, 0}));
}

TEST(Reference, AlibiSlopes) {
  EXPECT_DOUBLE_EQ(alibi_slope(8, 0, 8), 0.5);
  EXPECT_DOUBLE_EQ(alibi_slope(8, 7, 12), 1.0 / 256);
  EXPECT_DOUBLE_EQ(alibi_slope(8, 8, 12), std::sqrt(0.5));
}

TEST(Reference, CountsEqualPeaksAndIntegers) {
  const DrawnSample peaks("COUNT_EQUAL(ne=[2,2,1,1])");
  for (int row = 0; row < 2; ++row) {
    peaks.set_row(CountEqual::left, row, {1, 2});
    peaks.set_row(CountEqual::right, row, {static_cast<float>(9 * row), 5});
  }
  EXPECT_EQ(peaks.expected(), Values{1});
  EXPECT_EQ(DrawnSample("COUNT_EQUAL(type=i32,ne=[7,5,3,2])", {Profile::exact, 0}).expected(),
            Values{210});
}

}  // namespace test_ops
