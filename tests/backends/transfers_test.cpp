#include "tests/backends/mock_ggml.hpp"

namespace test_ops {
namespace {

using Transfers = GgmlBuild;
using OldTransfers = OldGgmlTest;

TEST_F(Transfers, EachFunctionPassesAndAWrongStrideFails) {
  install();
  const Record clean =
      mocking("", "-o TRANSFER --data exact -p 'length=[0-9]{1,4},'").first("summary");
  EXPECT_EQ(clean["exit"], 0);
  EXPECT_EQ(clean["unsupported"], 0);
  const Json findings = mocking("dense-rows", "-o TRANSFER --data exact -p 'length=(33|64),'")
                            .first("summary")
                            .at("findings");
  EXPECT_THAT(findings.at(0).at("example").at("case"), HasSubstr("call=set_"));
}

TEST_F(OldTransfers, AFunctionThatAVersionLacksIsUnsupported) {
  EXPECT_EQ(jsonl(ggml + "-b CPU --case 'TRANSFER(call=set_n)'").first("result")["reason"],
            "this ggml has no ggml_backend_tensor_set_n");
}

TEST_F(ProgramTest, ATransferTakesNoOtherMemory) {
  expect_refusal("-b cpu --case 'TRANSFER(memory=far)'", "takes only the usual memory");
}

}  // namespace
}  // namespace test_ops
