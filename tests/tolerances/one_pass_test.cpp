#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "reference/evaluate.hpp"
#include "tests/drawn_sample.hpp"
#include "tolerances/comparing/row_by_row.hpp"

namespace test_ops {

TEST(OnePass, GivesWhatTheReferenceAndTheLimitsGiveApart) {
  for (const char* text :
       {"ROPE(type=f16,ne_a=[16,3,2,1],n_dims=8)", "SET_ROWS()", "CPY(type_dst=q4_0,ne=[64,2,1,1])",
        "RMS_NORM(ne=[300,2,1,1],grad)", "FLASH_ATTN_EXT(hsk=8,hsv=8,nh=2,kv=19,nb=3,sinks=1)"}) {
    const DrawnSample drawn(text, {Profile::hard});
    const Expectation found = expect(drawn.subject, drawn.sample, {});
    EXPECT_EQ(found.outputs, drawn.expected()) << text;
    EXPECT_EQ(found.limits.element,
              contract_limits(drawn.subject, drawn.sample, drawn.expected(), {}).element)
        << text;
  }
}

TEST(OnePass, AttentionThroughBlasIsThatOfPlainLoops) {
  // More queries share the cache than the reference takes at a time.
  const DrawnSample drawn(
      "FLASH_ATTN_EXT(hsk=9,hsv=5,nh=2,nr23=[3,2],kv=21,nb=35,sinks=1,max_bias=8,logit_softcap="
      "10)");
  const Values expected = drawn.expected();
  EXPECT_THAT(expected, testing::Pointwise(testing::DoubleNear(1e-13),
                                           drawn.expected(ReferenceMode::plain_loops)));
  for (const int64_t index : {0, 777, 2099}) {
    EXPECT_TRUE(reference_is_confirmed(drawn.subject, drawn.sample, index, expected[index]));
    EXPECT_FALSE(
        reference_is_confirmed(drawn.subject, drawn.sample, index, expected[index] + 1e-6));
  }
}

TEST(RowByRow, GivesTheVerdictOfTheWholeOutput) {
  std::vector<Case> cases = default_cases();
  std::erase_if(cases, std::not_fn(can_judge_row_by_row));
  // Pieces of rows, rows out of order, and many short rows with gaps between them.
  for (const char* text : {"CONCAT(type=f16,dim=0)", "CONCAT(dim=1)",
                           "CPY(type_dst=f16,ne=[3,70,5,2],permute_dst=[0,2,1,3])"})
    cases.push_back(parse_case(text));
  for (const Case& subject : cases) {
    ASSERT_TRUE(can_judge_row_by_row(subject));
    SCOPED_TRACE(case_text(subject));
    DrawnSample drawn(case_text(subject), {Profile::hard});
    const DrawnSample kernel(case_text(subject), {Profile::hard});
    drawn.sample.computed = &kernel.sample.operands;
    const Tensor& output = kernel.sample.operands.output();
    Values got = drawn.expected();
    for (const bool wrong : {false, true}) {
      if (wrong) got.back() = NAN;
      for (int64_t row = 0; row < output.rows(); ++row)
        write_values(kernel.codecs, output, row,
                     std::span(got).subspan(row * output.shape[0], output.shape[0]));
      for (const Tolerance& tolerance :
           {Tolerance{std::nullopt, {{}, {.name = "wide", .exp_ulps = 99}}}, Tolerance{1e-9, {}}}) {
        const Verdict whole =
            find_and_judge(subject, drawn.sample, read_outputs({output}, kernel.codecs), tolerance,
                           ReferenceMode::f32)
                .verdict;
        const Verdict by_rows = judge_row_by_row(subject, drawn.sample, tolerance);
        EXPECT_EQ(by_rows.result, whole.result);
        EXPECT_EQ(by_rows.contract, whole.contract);
        EXPECT_NEAR(by_rows.threshold, whole.threshold, 1e-12 * whole.threshold);
        if (whole.failed()) {
          EXPECT_EQ(by_rows.worst, whole.worst);
        } else {
          EXPECT_NEAR(by_rows.nmse, whole.nmse, 1e-12 * whole.nmse);
        }
      }
    }
  }
  EXPECT_GT(cases.size(), 60U);
}

TEST(Operands, CountAsIndependentOnlyIfTheyAreSeparateUniformInputs) {
  const Graph graph =
      graph_of(parse_case("GRAPH(a=f32[8,2],b=f32[8,2],x=add[a,b],y=add[a,a],z=add[x,b])"));
  EXPECT_EQ(profile_of_operands(graph, 0, Profile::uniform), Profile::uniform);
  EXPECT_EQ(profile_of_operands(graph, 0, Profile::exact), Profile::capture);
  EXPECT_EQ(profile_of_operands(graph, 1, Profile::uniform), Profile::capture);
  EXPECT_EQ(profile_of_operands(graph, 2, Profile::uniform), Profile::capture);
}

TEST(Compare, OneWrongElementFailsWhereverItLies) {
  EXPECT_TRUE(rc::check([] {
    const size_t count = *rc::gen::resize(100, rc::gen::inRange(2, 3100));
    const size_t index = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, count));
    Values expected(count, 1);
    expected[index] = 0;
    const Limits limits{.element = Values(count, 0.1), .energy = 0.5, .bit_for_bit = true};
    RC_ASSERT(compare(expected, expected, limits).result == Verdict::Result::pass);
    Values got = expected;
    got[index] = *rc::gen::element<double>(0.11, -0.11, NAN, INFINITY);
    const Verdict verdict = compare(got, expected, limits);
    RC_ASSERT(verdict.failed() && verdict.worst == static_cast<int64_t>(index));
    got[index] = -0.0;
    RC_ASSERT(compare(got, expected, {.element = Values(count), .bit_for_bit = true}).failed());
  }));
}

}  // namespace test_ops
