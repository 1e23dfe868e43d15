// A replay line must bring its failure back, and pass once that is mended.

#include "tests/harness/unruly.hpp"

namespace test_ops {

class Replays : public UnrulyTest {
 protected:
  Ran replay(const std::string& mode, const Record& failure) const {
    return shell(
        fmt::format("MODE={} {} --output jsonl", mode, failure["replay"].get<std::string>()));
  }

  static Record last_failure(const Ran& ran) {
    std::vector<Record> found = failures(ran);
    for (const Record& sweep : ran.records("sweep"))
      found.insert(found.end(), sweep["failed"].begin(), sweep["failed"].end());
    return found.at(found.size() - 1);
  }

  void expect_to_come_back(const std::string& mode, const Ran& ran,
                           const std::string& mended = "none") const {
    const Record failure = last_failure(ran);
    const Ran again = replay(mode, failure);
    ASSERT_EQ(again.status, 1) << mode << " " << failure["replay"] << again.error;
    EXPECT_EQ(last_failure(again)["kind"], failure["kind"]) << failure["replay"];
    EXPECT_EQ(replay(mended, failure).status, 0) << failure["replay"];
  }
};

TEST_F(Replays, OfABaselineFailureNeedNoFile) {
  write("vacuous.toml", "[[rules]]\nthreshold = 1");
  for (const std::string mode : {"loose", "declines"}) {
    for (const std::string seed : {"1", "2"}) {
      unruly("none", "--seed 1 --report base.jsonl");
      const Ran ran = unruly(mode, "--baseline base.jsonl --seed " + seed);
      shell("rm base.jsonl");
      expect_to_come_back(mode, ran);
    }
  }
  unruly("none", "--seed 1 --report base.jsonl");
  const Ran vacuous = unruly("none", "--seed 1 --baseline base.jsonl --tolerances vacuous.toml");
  EXPECT_EQ(replay("none", last_failure(vacuous)).status, 1);
  expect_refusal("-b cpu --baseline-limits '{}'", "not the `baseline` field");
}

TEST_F(Replays, OfWhatTheSelectionLeftOutKeepTheSelection) {
  unruly("none", "--report base.jsonl");
  for (const std::string narrowing : {"--data uniform", "-p 'ne=.3'"}) {
    const Record lost = last_failure(unruly("none", "--baseline base.jsonl " + narrowing));
    EXPECT_EQ(last_failure(replay("none", lost))["case"], lost["case"]);
  }
}

TEST_F(Replays, OfARerunThatNoLongerJudges) {
  unruly("wrong", "--report r.jsonl");
  expect_to_come_back("declines", shell("MODE=declines test-ops --rerun r.jsonl --output jsonl"));
}

TEST_F(Replays, OfAFailureThatNeedsEarlierSamples) {
  for (const std::string mode : {"none WRONG_CALL=3", "none WRONG_CALL=20", "silent-loss"})
    expect_to_come_back(mode, unruly(mode));
  expect_to_come_back("none WRONG_CALL=80",
                      unruly("none WRONG_CALL=80", "-j 1 --samples 70 --data uniform"));
  for (const std::string command : {"-j 1", "--no-isolate"})
    expect_to_come_back("device,leaks", unruly("device,leaks", command), "device");
}

TEST_F(Replays, OfFailuresPastThoseThatAreTried) {
  const std::string faulty =
      "-b faulty:activations-cached --case 'MUL_MAT(type_a=q4_K,n=1,k=256)' ";
  const Record last = last_failure(jsonl(faulty + "--data uniform --samples 24 -j 1"));
  ASSERT_FALSE(last.contains("recheck"));
  EXPECT_EQ(last_failure(replay("none", last))["sample"], last["sample"]);
}

TEST_F(Replays, OfASweepOrASearch) {
  expect_to_come_back("none WRONG_CALL=500",
                      unruly("none WRONG_CALL=500", "sweep --samples 200 -j 1"));
  expect_to_come_back("none WRONG_CALL=5", unruly("none WRONG_CALL=5", "shrink -j 1 --time 2"));
  for (const std::string command : {"sweep --samples 8", "perf -p 'ne=.3[0-5]'", "calibrate"})
    expect_to_come_back("device,leaks", unruly("device,leaks", command + " -j 1"), "device");
  const std::string mode = "none WRONG_CALL=5";
  const Ran fuzzed =
      unruly(mode, "fuzz -j 1 --seed 1 --max-failures 1 -p '^type=f32.*mask=0,sinks=0'");
  EXPECT_EQ(replay(mode, last_failure(fuzzed)).status, 1);
}

TEST_F(Replays, OfASteadyFailureAreOfItsSampleAlone) {
  for (const std::string command : {"", "sweep --samples 4"}) {
    const Ran again = replay("wrong", last_failure(unruly("wrong", command)));
    EXPECT_EQ(again.records("result").size(), 1U);
    EXPECT_EQ(again.status, 1);
  }
}

TEST_F(Replays, AreOneLineWhateverThePaths) {
  write("a\nb.toml", "");
  const Record failure = last_failure(unruly("wrong", "--tolerances $'a\\nb.toml'"));
  EXPECT_THAT(failure["replay"].get<std::string>(), Not(HasSubstr("\n")));
  EXPECT_EQ(replay("wrong", failure).status, 1);
}

}  // namespace test_ops
