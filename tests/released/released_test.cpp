// What the first release wrote, which every later one must take as it is. Never edit those files.

#include <set>

#include "tests/released/released.hpp"

namespace test_ops {
class FirstRelease : public ReleaseTest {
 protected:
  FirstRelease() : ReleaseTest(1) {}
};

TEST_F(FirstRelease, SeedsGiveTheSameInputs) {
  std::istringstream lines(read("digests.txt"));
  int count = 0;
  for (std::string digest, profile, text; lines >> digest >> profile >> text; ++count)
    expect_digest(text, profile, digest);
  EXPECT_EQ(count, 1268);
}

TEST_F(FirstRelease, ReportKeepsEveryField) {
  expect_report_to_keep("records.jsonl", "result", 24, 3);
  expect_report_to_keep("sweep.jsonl", "sweep", 200, 0);
}

TEST_F(FirstRelease, CompareTakesItsRecords) {
  expect_compare_to_see_a_mend("cpu");

  expect_pass("sweep -b cpu --seed 1 --samples 200 --data uniform --report swept.jsonl" +
              small_case);
  const Ran same = jsonl("compare sweep.jsonl swept.jsonl");
  EXPECT_EQ(same.status, 0) << same.error;
  EXPECT_THAT(same.records("change"), testing::IsEmpty());
}

TEST_F(FirstRelease, ItsRecordsServeAsABaseline) {
  const std::string faulty = "-b faulty:row-tile-clamp --seed 1 --baseline records.jsonl ";
  expect_counts(jsonl(faulty + "--cases cases.txt --known known.toml"), 0, 24, 0);
  // Seven of the eight cases that passed are gone.
  expect_counts(jsonl(faulty + "--case 'ARGMAX()'"), 1, 3, 7);

  // A sweep keeps no results of passing samples, so the release read it and found no baseline.
  const Ran swept = run("-b cpu --baseline sweep.jsonl" + small_case);
  EXPECT_THAT(swept.status == 0 ? swept.out : swept.error,
              HasSubstr(swept.status == 0 ? "3 passed" : "nothing in 'sweep.jsonl' passed"));
}

TEST_F(FirstRelease, RerunRepeatsItsFailures) {
  expect_rerun_to_repeat_the_failures();

  const Ran nothing = run("--rerun sweep.jsonl");
  EXPECT_EQ(nothing.status, 3);
  EXPECT_THAT(nothing.error, HasSubstr("holds no failure"));
}

TEST_F(FirstRelease, ItsKnownFileExplainsTheSameFailures) {
  const Ran ran = jsonl("-b faulty:row-tile-clamp --cases cases.txt --known known.toml --seed 1");
  expect_counts(ran, 0, 24, 0);
  EXPECT_EQ(ran.first("summary")["known"], 3);
}

TEST_F(FirstRelease, ItsTolerancesReachTheSameOps) {
  const Ran ran = jsonl("-b cpu --cases cases.txt --tolerances tolerances.toml --seed 1");
  std::map<std::string, std::set<std::string>> ops_by_contract;
  for (const Record& result : ran.records("result")) {
    ops_by_contract[result.at("contract")].insert(result["op"].get<std::string>());
    if (result["op"] == "ROPE") {
      EXPECT_EQ(result["threshold"], 1e-7);
    }
  }
  EXPECT_THAT(ops_by_contract["mine"], testing::ElementsAre("MUL_MAT_ID", "MUL_MAT_VEC_FUSION"));
  EXPECT_THAT(ops_by_contract["fixed"], testing::ElementsAre("ROPE"));
}

TEST_F(FirstRelease, ItsPluginIsRefusedUntilItIsBuiltAgain) {
  ASSERT_TRUE(build_plugin("soft_max_plugin.c"));
  expect_refusal("-b plugin:./plugin.so", "build it again");
  ASSERT_EQ(shell("cp '" SOURCE_DIR "/backends/plugin/test_ops_plugin.h' .").status, 0);
  expect_its_plugin_to_pass();
}

}  // namespace test_ops
