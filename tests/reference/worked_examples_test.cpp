// The ops that rearrange, slide a window or scan, on inputs small enough to work out on paper.
#include "tests/reference/result_of.hpp"

namespace test_ops {
namespace {

struct WorkedExample {
  std::string subject;
  std::vector<Values> inputs;
  Values result;
};

void expect_results(const std::vector<WorkedExample>& examples) {
  for (const auto& [subject, inputs, result] : examples)
    EXPECT_THAT(result_of(subject, inputs), is_about(result)) << subject;
}

TEST(WorkedExamples, OfMovement) {
  expect_results({
      {"PAD(ne_a=[2,1,1,1],lp0=1,rp0=2)", {{1, 2}}, {0, 1, 2, 0, 0}},
      {"PAD(ne_a=[2,1,1,1],lp0=3,circular=1)", {{1, 2}}, {2, 1, 2, 1, 2}},
      {"PAD_REFLECT_1D(ne_a=[3,1,1,1],pad_0=2,pad_1=1)", {{1, 2, 3}}, {3, 2, 1, 2, 3, 2}},
      {"WIN_PART(ne=[1,3,1,1],w=2)", {{1, 2, 3}}, {1, 2, 0, 0, 3, 0, 0, 0}},
      {"WIN_UNPART(ne=[1,3,1,1],w=2)", {{1, 2, 3, 4, 5, 6, 7, 8}}, {1, 2, 5}},
      {"GET_REL_POS(channels=1,side=2)", {{1, 2, 3}}, {2, 1, 3, 2}},
      {"ADD_REL_POS(ne=[2,1,1,1])", {{1, 2, 3, 4}, {10, 20}, {100, 200}}, {111, 122, 213, 224}},
      {"ROLL(ne=[3,1,1,1],shift0=1,shift1=0,shift3=0,shift4=0)", {{1, 2, 3}}, {3, 1, 2}},
      {"CONCAT(ne_a=[1,2,1,1],ne_b_d=2,dim=0)", {{1, 2}, {3, 4, 5, 6}}, {1, 3, 4, 2, 5, 6}},
      {"SET(ne=[2,1,1,1],dim=1)", {{1, 2, 3, 4}, {8, 9}}, {1, 8, 9, 4}},
      {"ACC(ne_a=[2,2,1,1],ne_b=[1,2,1,1],start=[1,0,0,0])",
       {{1, 2, 3, 4}, {10, 20}},
       {1, 12, 3, 24}},
      {"TRI(ne=[2,2,1,1],tri_type=lower)", {{1, 2, 3, 4}}, {0, 0, 3, 0}},
  });
}

TEST(WorkedExamples, OfWindows) {
  expect_results({
      {"POOL_1D(ne_input=[2,1,1,1],k0=2,p0=1)", {{2, 4}}, {2, 3, 4}},
      {"POOL_2D(ne_input=[2,1,1,1],k0=2,k1=1,p0=1)", {{2, 4}}, {1, 3, 2}},
      {"UPSCALE(ne=[2,1,1,1],ne_tgt=[4,1,1,1],mode=bilinear)", {{0, 4}}, {0, 1, 3, 4}},
      {"UPSCALE(ne=[2,1,1,1],ne_tgt=[3,1,1,1],mode=bilinear|align_corners)", {{0, 4}}, {0, 2, 4}},
      {"CONV_2D(ne_input=[3,1,1,1],ne_kernel=[2,1,1,1],padding0=1,dilation0=2)",
       {{1, 10}, {1, 2, 3}},
       {20, 31, 2}},
      {"CONV_TRANSPOSE_1D(ne_input=[2,1,1,1],ne_kernel=[3,1,1,1],s0=2)",
       {{1, 2, 3}, {1, 10}},
       {1, 2, 13, 20, 30}},
      {"COL2IM_1D(K=3,OC=1,T_in=2,s0=2,p0=1)", {{1, 2, 3, 10, 20, 30}}, {2, 13, 20}},
      {"OUT_PROD(m=2,n=1,k=2)", {{1, 2, 3, 4}, {1, 10}}, {31, 42}},
  });
}

TEST(WorkedExamples, OfScans) {
  const std::string one_lane = "(head_count=1,head_size=1,n_seq_tokens=2,n_seqs=1";
  const double half = -std::log(2);
  expect_results({
      {"CUMSUM(ne=[3,1,1,1])", {{1, 2, 3}}, {1, 3, 6}},
      {"SOLVE_TRI(ne_lhs=[2,2,1,1],ne_rhs=[1,2,1,1])", {{2, 0, 1, 4}, {2, 9}}, {1, 2}},
      // The state goes from 4 to 3 and 3.5.
      {"GATED_LINEAR_ATTN" + one_lane + ")",
       {{1, 1}, {1, 2}, {1, 2}, {0.5, 0.5}, {4}},
       {3, 7, 3.5}},
      {"RWKV_WKV6" + one_lane + ")",
       {{1, 1}, {1, 2}, {1, 1}, {10}, {0.5, 0.5}, {4}},
       {14, 23, 3.5}},
      // It is halved, and then moves halfway to the value. The last state comes first.
      {"GATED_DELTA_NET" + one_lane + ",K=2)",
       {{1, 2}, {1, 1}, {6, 0}, {half, half}, {0.5, 0.5}, {4}},
       {4, 2, 1, 4}},
  });
}

TEST(WorkedExamples, OfGatesAndExperts) {
  const double silu_of_2 = 2 / (1 + std::exp(-2));
  expect_results({
      {"SWIGLU_CLAMP(ne_a=[2,1,1,1],limit=2)", {{5, 2}, {-9, 1}}, {-2 * silu_of_2, silu_of_2}},
      {"MUL_MAT_ID(n_mats=2,n_used=2,m=1,n=1,k=1,skip=1)", {{3, 5}, {1, 2}, {-1, 1}}, {0, 10}},
      {"ADD_ID(n_embd=1,n_experts=2,n_experts_used=2,n_token=1,skip=1)",
       {{1, 2}, {10, 20}, {1, -1}},
       {21, 2}},
      {"DSV4_HC_PRE(n_embd=1,n_tokens=1,n_hc=2,gated=1)", {{4, 8}, {0, 100}}, {5}},
      {"DSV4_HC_POST(n_embd=1,n_tokens=1,n_hc=2,identity=1)", {{3}, {10, 20}, {1, 2}}, {13, 26}},
  });
}

TEST(WorkedExamples, OfMasksAndListsOfRows) {
  const double off = -INFINITY;
  // With queries of zero, a result is the mean of the values that are not masked.
  const std::string attention = "FLASH_ATTN_EXT(hsk=1,hsv=1,nh=1,nb=1,kv=2,";
  expect_results({
      {attention + "nr23=[4,1],mask_heads=2)",
       {{0, 0, 0, 0}, {1, 1}, {3, 5}, {0, off, off, 0}},
       {3, 5, 3, 5}},
      {attention + "nr23=[1,2],n_cells=3)",
       {{0, 0}, {1, 1, 1}, {2, 4, 8}, {0, 0, 0, off}, {}, {2, 0, 1, -1}},
       {5, 4}},
  });
  // Pick 1 has cell 3 and one out of range, pick 0 is dead, and pick 2 does not exist.
  EXPECT_EQ(result_of("TOP_K_MASK(n_kv=5,n_blk=2,n_pick=2,n_top=3,n_extra=1,nb=1)",
                      {{1, 2, 3, 4, 5}, {1, 0, 2}, {off, 1}, {0, 1, 3, 5}, {2}}),
            (Values{off, off, 3, 4, off}));
}

TEST(WorkedExamples, OfTraining) {
  expect_results({
      {"SIGMOID_BACK(ne=[2,1,1,1])", {{8, 16}, {0, std::log(3)}}, {2, 3}},
      {"CROSS_ENTROPY_LOSS(ne=[2,1,1,1])", {{5, 5}, {1, 0}}, {std::log(2)}},
      {"GET_ROWS_BACK(n=1,m=3,r=3)", {{1, 2, 4}, {2, 0, 2}}, {2, 0, 5}},
      {"OPT_STEP_SGD(ne=[1,1,1,1])", {{8}, {2}, {0.5, 0.25}}, {6}},
  });
}

}  // namespace
}  // namespace test_ops
