// Runs that are held against a file: known failures, baselines, reruns and comparisons.

#include "tests/program.hpp"

namespace test_ops {

using Expectations = ProgramTest;

TEST_F(Expectations, AKnownFailureIsGreenAndAnyOtherIsRed) {
  const auto known = [&](const std::string& kind) {
    write("known.toml",
          "[[known]]\nbackend = '*'\ncase = 'SOFT_MAX(*ne=[10,*'\nreason = 'theirs'\nkind = '" +
              kind + "'\n");
    return std::string(" --known known.toml --data uniform --case 'SOFT_MAX()'");
  };
  const Ran expected = jsonl("-b faulty:f16-exp" + known("mismatch"));
  EXPECT_EQ(expected.status, 0);
  EXPECT_EQ(expected.first("result")["status"], "known");
  EXPECT_EQ(run("-b faulty:f16-exp" + known("crash")).status, 1);
  EXPECT_EQ(run("-b faulty:f16-exp --case 'SOFT_MAX(ne=[9,9,1,1])'" + known("mismatch")).status, 1);
  EXPECT_THAT(run("-b cpu" + known("mismatch")).out,
              HasSubstr("no longer fails: known.toml:1: theirs\nbefore you delete"));
  expect_refusal("-b cpu" + known("mismach"), "did you mean 'mismatch'?");
}

TEST_F(Expectations, AnEntryIsReportedOnlyForWhatItsSamplesShow) {
  const auto summary_with = [&](const std::string& backend,
                                const std::vector<std::string>& entries) {
    std::string text;
    for (const std::string& keys : entries)
      text += "[[known]]\nbackend = '*'\ncase = '*'\nreason = 'theirs'\n" + keys + "\n";
    write("known.toml", text);
    return jsonl("--known known.toml --seed 1 --case 'ARGMAX()' -b " + backend).first("summary");
  };
  const std::string exact = "kind = 'mismatch'\ndata = 'hard'";
  for (const Record& quiet :
       {summary_with("faulty:no-peak", {exact, exact}),
        summary_with("faulty:no-peak", {"kind = 'crash'\ndata = 'hard'"}),
        summary_with("cpu", {"kind = 'mismatch'\nsometimes = true"}),
        summary_with("cpu", {"kind = 'mismatch'\nversions = { max = '0.21' }"})})
    EXPECT_FALSE(quiet.contains("no_longer_fails") || quiet.contains("too_wide")) << quiet;
  EXPECT_EQ(summary_with("faulty:no-peak", {"kind = 'mismatch'"})["too_wide"],
            Json({{"known.toml:1: theirs", 2}}));
}

TEST_F(Expectations, AKnownFailureCanBeNarrowedByItsCaseAndItsOutputs) {
  const auto status_with = [&](const std::string& keys) {
    write("known.toml", "[[known]]\nbackend = '*'\nreason = 'theirs'\nkind = 'mismatch'\n" + keys);
    return run("-b faulty:no-peak --known known.toml --seed 1 --case 'ARGMAX()'").status;
  };
  EXPECT_EQ(status_with("case = '*'\nmessage = '*got -1 *'"), 0);
  EXPECT_EQ(status_with("case = '*'\nmessage = '*got -2 *'"), 1);
  EXPECT_EQ(status_with("case = '*'\nlibrary = '0.9.*'"), 1);
  // Only the long spelling of this case has the default in it.
  write(
      "known.toml",
      "[[known]]\nbackend = '*'\nreason = 'theirs'\nkind = 'mismatch'\ncase = ['*', '!*mask=0*']");
  EXPECT_EQ(run("-b faulty:f16-exp --known known.toml --data uniform --case 'SOFT_MAX()'").status,
            1);
}

TEST_F(Expectations, ABaselineMissesWhatIsNoLongerJudged) {
  expect_pass("-b cpu --case 'SOFT_MAX()' --report base.jsonl" + small_case);
  expect_pass("-b cpu --case 'SOFT_MAX()' --baseline base.jsonl" + small_case);
  const Ran fewer = jsonl("-b cpu --baseline base.jsonl" + small_case);
  EXPECT_EQ(fewer.status, 1);
  EXPECT_EQ(fewer.records("result").back()["kind"], "baseline");
  shell("sed -i 's/q5_1/iq1_s/g' base.jsonl");
  EXPECT_EQ(run("-b cpu --case 'SOFT_MAX()' --case 'MUL_MAT(type_a=iq1_s,m=16,n=1,k=256)' "
                "--baseline base.jsonl")
                .status,
            1);
}

TEST_F(Expectations, ARerunTakesOnlyTheFailuresAndNotesWhatDiffers) {
  run("-b faulty:f16-exp --case 'SOFT_MAX()' --data uniform --report r.jsonl" + small_case);
  const auto again = jsonl("--rerun r.jsonl").records("result");
  ASSERT_EQ(again.size(), 1U);
  EXPECT_EQ(again[0]["status"], "fail");
  EXPECT_FALSE(again[0].contains("notes"));
  shell(R"(sed -i 's/"inputs":"/"inputs":"0/' r.jsonl)");
  const Ran mended = run("--rerun r.jsonl -b cpu");
  EXPECT_EQ(mended.status, 0);
  EXPECT_THAT(mended.out, testing::AllOf(HasSubstr("the device differs"),
                                         HasSubstr("the inputs' digest differs")));
}

TEST_F(Expectations, CompareNamesWhatChanged) {
  const std::string common = " --case 'SOFT_MAX()' --data uniform --seed 1 --report ";
  run("-b cpu" + common + "good.jsonl");
  run("-b faulty:f16-exp" + common + "bad.jsonl");
  run("-b faulty:f16-exp --threshold 0.1" + common + "loose.jsonl");
  const auto change = [&](const std::string& files) {
    return jsonl("compare " + files).first("change")["change"];
  };
  EXPECT_EQ(change("good.jsonl bad.jsonl"), "newly fails");
  EXPECT_EQ(change("bad.jsonl good.jsonl"), "mended");
  EXPECT_EQ(change("good.jsonl loose.jsonl"), "error grew");
  EXPECT_EQ(run("compare good.jsonl bad.jsonl").status, 1);
  shell(R"(for time in 10 20; do { head -n 1 good.jsonl
    echo '{"type":"perf","backend":"cpu","case":"X","microseconds":'$time}
    tail -n 1 good.jsonl; } >$time.jsonl; done)");
  EXPECT_EQ(change("10.jsonl 20.jsonl"), "slower");
}

}  // namespace test_ops
