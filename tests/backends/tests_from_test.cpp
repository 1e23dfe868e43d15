// --tests-from on the real test-backend-ops of ggml 1.0.

#include "tests/program.hpp"

namespace test_ops {

class LongTestsFrom : public GgmlTest {
 protected:
  const std::string peer = "'" + prefix + "/bin/test-backend-ops'";
  const std::string from = ggml + "-b CPU --tests-from " + peer + " ";
};

TEST_F(LongTestsFrom, ItsLogIsReadWholeAndNearlyAllHasOurReference) {
  shell(peer + " support -b CPU | grep -v 'NOT SUPPORTED' > log.txt");
  const Ran ran = jsonl("list --cases log.txt" + from);
  EXPECT_EQ(ran.status, 0) << ran.error;
  const std::vector<Record> cases = ran.records("case");
  EXPECT_GT(cases.size(), 19'000);
  const auto is_opaque = [](const Record& one) { return one.contains("compared_with"); };
  EXPECT_LT(100 * std::ranges::count_if(cases, is_opaque), std::ssize(cases));
}

TEST_F(LongTestsFrom, CasesOfEachKindPassAndAnOpaqueOneKeepsItsData) {
  const std::string some = from + "--suite quick --seed 3 -o SLEEP,ADD_ADD,NORM_SCALE,ARANGE";
  const Ran ran = jsonl(some);
  EXPECT_EQ(ran.status, 0) << ran.first("summary");
  EXPECT_GT(ran.first("summary")["passed"], 60);
  EXPECT_EQ(ran.first("summary")["agreed"], 9);
  EXPECT_EQ(ran.first("summary")["ops_without_tests"], Json({"FLASH_ATTN_BACK"}));
  const std::vector<Record> results = ran.records("result");
  const auto opaque =
      std::ranges::find(results, "SLEEP", [](const Record& one) { return one["op"]; });
  ASSERT_NE(opaque, results.end());
  EXPECT_EQ(
      shell((*opaque)["replay"].get<std::string>() + " --output jsonl").first("result")["inputs"],
      (*opaque)["inputs"]);
}

}  // namespace test_ops
