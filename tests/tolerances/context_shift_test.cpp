#include <gmock/gmock.h>

#include <set>

#include "ops/cases/suite.hpp"
#include "ops/rope/rope.hpp"
#include "ops/tensor/half.hpp"
#include "tests/drawn_sample.hpp"
#include "tolerances/judge.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

int32_t lowest_position(const DrawnSample& drawn) {
  const Tensor& positions = drawn.sample.input(Rope::positions);
  int32_t lowest = 0;
  for (int64_t token = 0; token < positions.shape[0]; ++token)
    lowest = std::min(lowest, load<int32_t>(positions.data + token * sizeof(int32_t)));
  return lowest;
}

TEST(ContextShift, TheLimitOfAnAngleIgnoresItsSign) {
  const Tolerance tolerance{std::nullopt, {load_rules().contract("f32")}};
  const DrawnSample drawn("ROPE(ne_a=[64,1,1,1],n_dims=64,ff=1)");
  for (const auto& [position, factor] : {std::pair(4000, 1.0F), {-4000, 1.0F}, {4000, -1.0F}}) {
    store(drawn.sample.input(Rope::positions).data, position);
    drawn.set_row(Rope::frequency_factors, 0, std::vector(32, factor));
    const auto fails_if_moved = [&](double by) {
      Values got = drawn.expected();
      got[0] += by * std::hypot(got[0], got[1]);
      return judge(drawn.subject, drawn.sample, got, drawn.expected(), tolerance).failed();
    };
    EXPECT_FALSE(fails_if_moved(2e-4)) << position << " " << factor;
    EXPECT_TRUE(fails_if_moved(2e-2)) << position << " " << factor;
  }
}

TEST(ContextShift, EachOpOfTheFamilyHasNegativePositionsInTheSuites) {
  for (const SuiteSize size : {SuiteSize::quick, SuiteSize::standard}) {
    std::set<std::string_view> reached;
    for (const Case& subject : suite_cases(
             {size, known_types()}, [](const Recipe& op) { return op.family == Family::rope; })) {
      const std::string text = case_text(subject);
      if (text.ends_with("shift=1)") && lowest_position(DrawnSample(text)) < 0)
        reached.insert(op_name(subject));
    }
    EXPECT_THAT(reached, testing::UnorderedElementsAre("ROPE", "ROPE_BACK", "ROPE_SET_ROWS",
                                                       "RMS_NORM_MUL_ROPE"));
  }
}

TEST(ContextShift, AGraphDrawsThemOnlyIfAsked) {
  EXPECT_LT(lowest_position(DrawnSample("GRAPH(x=f32[8,1,9],p=i32[9],y=rope[x,p,shift=1])")), 0);
  EXPECT_EQ(lowest_position(DrawnSample("GRAPH(x=f32[8,1,9],p=i32[9],y=rope[x,p])")), 0);
}

}  // namespace
}  // namespace test_ops
