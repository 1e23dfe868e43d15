// The cases that follow from the operators, on ggml with faults put into it.
#include "tests/program.hpp"

namespace test_ops {
namespace {

using Tails = GgmlTest;
using Constructors = GgmlTest;
using OldConstructors = OldGgmlTest;

TEST_F(Tails, QuickFindsThatOfADotProductInEachOpThatHasIt) {
  for (const std::string op : {"MUL_MAT", "MUL_MAT_ID"}) {
    const std::string line = fmt::format(
        "test-ops {} -b CPU,weights=plain --suite quick -p type_a=f16 --seed 1 -o {}", ggml, op);
    EXPECT_EQ(shell(with_fault("none") + line).status, 0) << op;
    EXPECT_EQ(shell(with_fault("dot-tail") + line).status, 1) << op;
  }
}

TEST_F(Constructors, ThatMakeAConvolutionOfSeveralNodesPass) {
  const Record summary =
      jsonl(ggml + "-b CPU --seed 1 --cases " SOURCE_DIR "/seeds/constructors.txt")
          .first("summary");
  EXPECT_EQ(summary["passed"], 3 * 32);
}

// It leaves the batches and the filters of its result in the wrong order.
TEST_F(OldConstructors, ShowTheFaultOfConv1d) {
  const std::string start =
      ggml + "-b CPU --case 'CONV_2D(ne_kernel=[4,1,3,5],type_kernel=f16,via=im2col_1d,ne_input=";
  EXPECT_EQ(run(start + "[13,1,3,1])'").status, 0);
  EXPECT_EQ(run(start + "[13,1,3,2])'").status, 1);
  expect_pass(ggml + "-b CPU --cases " SOURCE_DIR "/seeds/constructors.txt --known " SOURCE_DIR
                     "/tolerances/known-ggml.toml");
}

}  // namespace
}  // namespace test_ops
