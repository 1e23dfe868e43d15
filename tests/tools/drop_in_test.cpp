// What a user of test-backend-ops expects beside its `test` mode.
#include "harness/files.hpp"
#include "ops/cases/case_text.hpp"
#include "tests/program.hpp"

namespace test_ops {

using LongCoverage = ProgramTest;
using GgmlCoverage = GgmlTest;
using Grad = GgmlTest;
using LongGrad = GgmlTest;
using OldGrad = OldGgmlTest;

TEST(PeerText, ComesBackAsItWasWritten) {
  for (const std::string text :
       {"PAD(type=f32,ne_a=[33,17,2,1],pad_0=4,pad_1=3,circular=1)",
        ("PAD(type=f32,ne_a=[5,5,1,1],lp0=0,rp0=1,lp1=0,rp1=1,lp2=0,rp2=0,lp3=0,rp3=0,tfrm=2,"
         "circular=0)"),
        "UPSCALE(type=f32,ne=[5,5,3,2],scale_factor=2,mode=bilinear|antialias,transpose=1)",
        "UPSCALE(type=f32,ne=[5,7,11,13],ne_tgt=[2,5,7,11],mode=nearest)",
        "SILU_MUL(type=f16,ne=[128,2,2,2],swap=0,layout=halves,tail=)",
        "POOL_1D(pool_type=max,type_input=f32,ne_input=[128,2,1,3],k0=3,s0=3,p0=3)"}) {
    const Case subject = parse_case(text);
    EXPECT_EQ(fmt::format("{}({})", op_name(subject), peer_parameters(subject)), text);
  }
}

TEST_F(LongCoverage, HasARowForEachOp) {
  const std::string table = run("--show-coverage").out;
  EXPECT_EQ(std::ranges::count(table, '\n'), 2 + op_names().size());
  EXPECT_THAT(table,
              testing::ContainsRegex(
                  R"(\| ARGMAX \| selection \| [0-9]+ \| 0 \| `type ne memory memory_of` \|)"));
}

TEST_F(GgmlCoverage, NamesTheOpsOfTheLibraryThatHaveNoTest) {
  const std::string shown = run(ggml + "--show-coverage").out;
  for (const char* line : {"✓ MUL_MAT\n", "✓ TRUNC\n", "✓ GEGLU_QUICK\n", "✗ FLASH_ATTN_BACK\n",
                           "Untested operations: 2\n"})
    EXPECT_THAT(shown, HasSubstr(line));
  EXPECT_THAT(run(ggml + "-b CPU" + small_case).out,
              HasSubstr("ops that test-ops lacks: FLASH_ATTN_BACK, SLEEP"));
}

TEST_F(Grad, TakesTheCpuByDefaultAndReplays) {
  const Ran ran = run(ggml + "--output jsonl -o 'SILU(ne_a=[5,7,3,2],v=1)' grad");
  EXPECT_EQ(ran.status, 1);
  for (const Record& result : ran.records("result")) {
    if (result["backend"] != "ggml:CPU") continue;
    EXPECT_EQ(shell(result["replay"].get<std::string>()).status, 1);
    return;
  }
  ADD_FAILURE() << ran.out;
}

TEST_F(Grad, FailsAWrongGradientWhoseForwardPassIsRight) {
  const std::string arguments = " -b faulty:scale-without-slope -o RMS_NORM --suite quick";
  expect_pass("test" + arguments);
  EXPECT_EQ(run("grad" + arguments).status, 1);
}

TEST_F(LongGrad, FindsOnlyTheKnownFaultsAndPassesEachOpThatThePeerChecks) {
  const Ran ran =
      jsonl("grad -b CPU --seed 1 --known " SOURCE_DIR "/tolerances/known-ggml.toml" + ggml);
  EXPECT_EQ(ran.status, 0) << ran.first("summary");
  std::set<std::string> passed;
  for (const Record& result : ran.records("result")) {
    if (result["status"] == "pass") passed.insert(result["op"].get<std::string>());
  }
  for (const std::string_view op :
       split_list("ABS,ACC,ADD,CONT,COS,CPY,CROSS_ENTROPY_LOSS,DIV,DUP,EXP,EXPM1,GET_ROWS,IM2COL,"
                  "LOG,MEAN,MUL,MUL_MAT,MUL_MAT_HADAMARD,NEG,POOL_2D,RELU,REPEAT,RMS_NORM,ROPE,"
                  "SCALE,SET,SGN,SILU,SIN,SOFTPLUS,SOFT_MAX,SQR,SQRT,STEP,SUB,SUM,SUM_ROWS,SWIGLU"))
    EXPECT_THAT(passed, testing::Contains(op));
}

TEST_F(OldGrad, PassesAnOpThatGgmlHasSinceDropped) {
  expect_pass("grad -b CPU -o DIAG_MASK_INF" + ggml);
}

}  // namespace test_ops
