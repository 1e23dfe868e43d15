// --rerun, --baseline and compare must not be green where the earlier run says otherwise.

#include "tests/harness/unruly.hpp"

namespace test_ops {

class Reruns : public UnrulyTest {
 protected:
  Ran rerun(const std::string& mode, const std::string& arguments = "--rerun r.jsonl") const {
    return shell(fmt::format("MODE={} test-ops {} --output jsonl", mode, arguments));
  }

  const std::string recording = "-j 1 --report r.jsonl";
};

TEST_F(Reruns, RunTheEarlierSamplesThatAFailureNeeds) {
  for (const std::string mode :
       {"none WRONG_CALL=3", "none WRONG_CALL=20", "silent-loss", "device,leaks"}) {
    ASSERT_EQ(unruly(mode, recording).status, 1);
    EXPECT_EQ(rerun(mode).status, 1) << mode;
    const Ran mended = rerun("none");
    EXPECT_EQ(mended.status, 0) << mode;
  }
}

TEST_F(Reruns, RunEarlierSamplesForFailuresThatWereNeverRechecked) {
  unruly("none WRONG_UP_TO=36 WRONG_CALL=500", recording + " --samples 16 --no-isolate");
  const Ran ran = rerun("none WRONG_CALL=500", "--rerun r.jsonl -p ne=.40 --report again.jsonl");
  ASSERT_EQ(failures(ran).size(), 1U);
  EXPECT_EQ(failures(ran)[0]["case"], row(40));
  EXPECT_EQ(rerun("none WRONG_CALL=500", "--rerun again.jsonl").status, 1);
}

TEST_F(Reruns, RunTheSweepAgain) {
  ASSERT_EQ(unruly("none WRONG_CALL=500", "sweep --samples 200 " + recording).status, 1);
  EXPECT_EQ(rerun("none WRONG_CALL=500").status, 1);
  EXPECT_EQ(rerun("none").status, 0);
}

TEST_F(Reruns, GiveARacyFailureManyTries) {
  unruly("none WRONG_CALL=1", recording + " --no-isolate");
  EXPECT_EQ(rerun("none WRONG_CALL=80").status, 1);
}

TEST_F(Reruns, AFailureThatIsNoLongerJudgedIsNotMended) {
  unruly("wrong", recording);
  const Ran ran = rerun("declines");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.first("summary")["passed"], 3);
  EXPECT_EQ(failures(ran).at(0)["kind"], "not-judged");
  write("vacuous.toml", "[[rules]]\nthreshold = 1");
  EXPECT_EQ(rerun("none", "--rerun r.jsonl --tolerances vacuous.toml").status, 1);
}

TEST_F(Reruns, DoNotMakeAStoppedRunGreen) {
  unruly("wrong", recording + " --max-failures 1");
  const Ran ran = rerun("none");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.first("summary")["stopped"].get<std::string>(), HasSubstr("stopped early"));
}

TEST_F(Reruns, DoNotMakeARunWithAnUntestedBackendGreen) {
  unruly("wrong", recording);
  shell(R"(sed -i 's/"type":"summary"/&,"untested":{"cuda":"no device"}/' r.jsonl)");
  const Ran ran = rerun("none", "--rerun r.jsonl -b cpu");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.first("summary")["stopped"].get<std::string>(), HasSubstr("nothing on cuda"));
}

TEST_F(Reruns, HoldABaselineFailureToItsBaseline) {
  unruly("none", "--report base.jsonl");
  unruly("loose", recording + " --baseline base.jsonl");
  EXPECT_EQ(rerun("loose").status, 1);
  EXPECT_EQ(rerun("none").status, 0);
}

class Baselines : public UnrulyTest {
 protected:
  void SetUp() override { ASSERT_EQ(unruly("none", "--seed 1 --report base.jsonl").status, 0); }

  /// Expects --baseline and compare to agree.
  void expect_change(const std::string& mode, const std::string& arguments,
                     const std::string& reason, const std::string& change) const {
    const Ran ran = unruly(mode, arguments + " --baseline base.jsonl");
    EXPECT_EQ(ran.status, 1) << arguments;
    EXPECT_THAT(failures(ran).at(0)["reason"].get<std::string>(), HasSubstr(reason));
    unruly(mode, arguments + " --report later.jsonl");
    EXPECT_THAT(jsonl("compare base.jsonl later.jsonl").out, HasSubstr(change)) << arguments;
  }
};

TEST_F(Baselines, LooserLimitsAreRedOnAnySeed) {
  write("same-name.toml", "[contracts.f32]\nexp_ulps = 100");
  for (const std::string seed : {"--seed 1", "--seed 2"}) {
    expect_change("loose", seed, "loosened", "limits loosened");
    expect_change("none", seed + " --threshold 1e-6", "loosened", "limits loosened");
    expect_change("none", seed + " --tolerances same-name.toml", "loosened", "limits loosened");
  }
}

TEST_F(Baselines, AGraphsLooserLimitsAreRedOnAnySeed) {
  // Its contract is made of several, so only a run can give the limit of the baseline's sample.
  const std::string graph =
      "-b faulty:none --data hard --case 'GRAPH(x=f32[64,5],n=rms_norm[x],y=silu[n])' ";
  expect_pass(graph + "--seed 1 --report graph.jsonl");
  write("looser.toml",
        "[contracts.mine]\nexp_ulps = 100\n[[rules]]\nop = 'SILU'\ncontract = 'mine'");
  write("other.toml", "[[rules]]\nop = 'ROPE'\nthreshold = 0.1");
  expect_pass(graph + "--seed 2 --baseline graph.jsonl --tolerances other.toml");
  const Ran ran = jsonl(graph + "--seed 2 --baseline graph.jsonl --tolerances looser.toml");
  EXPECT_THAT(failures(ran).at(0)["reason"].get<std::string>(), HasSubstr("loosened"));
  expect_pass(graph + "--seed 2 --tolerances looser.toml --report later.jsonl");
  EXPECT_EQ(jsonl("compare graph.jsonl later.jsonl").first("change")["change"], "limits changed");
}

TEST_F(Baselines, EqualOrTighterLimitsAreGreenOnAnySeed) {
  write("other.toml", "[[rules]]\nop = 'ROPE'\nthreshold = 0.1");
  unruly("loose", "--seed 1 --report loose.jsonl");
  for (int seed = 1; seed < 5; ++seed) {
    for (const char* more : {"base.jsonl", "base.jsonl --tolerances other.toml", "loose.jsonl"})
      EXPECT_EQ(unruly("none", fmt::format("--seed {} --baseline {}", seed, more)).status, 0)
          << more;
  }
}

TEST_F(Baselines, APassMayNotBecomeInconclusiveOrKnownOrBeLeftOut) {
  write("vacuous.toml", "[[rules]]\nthreshold = 1");
  expect_change("none", "--seed 1 --tolerances vacuous.toml", "no longer judged",
                "no longer judged");
  expect_change("none", "--data uniform", "leaves this profile out", "no longer judged");
  write("known.toml", "[[known]]\nbackend = '*'\ncase = '*'\nkind = 'mismatch'\nreason = 'theirs'");
  expect_change("wrong", "--known known.toml", "new entry of --known", "newly fails");
  unruly("none", "--known known.toml --report covered.jsonl");
  EXPECT_EQ(unruly("wrong", "--known known.toml --baseline covered.jsonl").status, 0);
}

TEST_F(Baselines, ASweepIsABaseline) {
  unruly("none", "sweep --samples 20 --report base.jsonl");
  EXPECT_EQ(unruly("none", "--baseline base.jsonl").status, 0);
  expect_change("loose", "", "loosened", "limits loosened");
  expect_change("declines", "", "no longer judged", "no longer judged");
}

}  // namespace test_ops
