// A wrong ggml is never green, and a right one never red.
#include "tests/backends/mock_ggml.hpp"

namespace test_ops {
namespace {

class Colours : public GgmlBuild {
 protected:
  void SetUp() override {
    GgmlBuild::SetUp();
    if (!IsSkipped()) install();
  }

  /// Of each sample, in order.
  std::string statuses(const std::string& mock, const std::string& arguments) const {
    std::string all;
    for (const Record& result : mocking(mock, "--seed 1 " + arguments).records("result"))
      all += (all.empty() ? "" : " ") + result["status"].get<std::string>();
    return all;
  }

  static std::string chain_of_norms(int count, const std::string& more = "") {
    std::string text = "--case 'GRAPH(n0=f32[64,5]";
    for (int i = 1; i <= count; ++i) text += fmt::format(",n{}=norm[n{}{}]", i, i - 1, more);
    return text + ")'";
  }

  const std::string shipped_list = " --known " SOURCE_DIR "/tolerances/known-ggml.toml ";
};

TEST_F(Colours, AGraphWithInfiniteLimitsIsJudgedFromItsIntermediates) {
  const std::string quotient = "--case 'GRAPH(x=f32[64,5],n=norm[x],s=mean[n],q=div[x,s],z=neg[q]";
  for (const std::string& graph :
       {quotient + ")'", quotient + ",memory=reused)'", chain_of_norms(40), chain_of_norms(12)}) {
    EXPECT_EQ(statuses("", graph), "pass pass pass") << graph;
    EXPECT_EQ(statuses("junk:*", graph), "fail fail fail") << graph;
  }
  EXPECT_EQ(statuses("junk:NEG", quotient + ")'"), "fail fail fail");
}

TEST_F(Colours, OutputsWithoutALimitDoNotPass) {
  // In place, the chain leaves no intermediates.
  const std::string graph = chain_of_norms(40, ",inplace=1") + " --data uniform";
  EXPECT_EQ(statuses("junk:*", graph), "inconclusive");
  EXPECT_EQ(mocking("junk:*", graph).status, 3);
}

TEST_F(Colours, AFewWrongCodesOrALostBlockOfOneOrTwoBitsFail) {
  for (const char* type : {"q1_0", "q2_0", "tq1_0", "tq2_0", "q2_K"}) {
    const std::string copy =
        fmt::format("--data uniform --case 'CPY(type_dst={},ne_src=[256,64,1,1])'", type);
    EXPECT_EQ(statuses("", copy), "pass") << type;
    EXPECT_EQ(statuses("wrong-codes:CPY", copy), "fail") << type;
    EXPECT_EQ(statuses("lost-block:CPY", copy), "fail") << type;
  }
}

TEST_F(Colours, ANormAddsOneAtATimeHoweverItsValuesCameToLieApart) {
  const auto contract_of = [&](const std::string& subject) {
    return mocking("", "--data exact --seed 7 --case '" + subject + "'")
        .first("result")["contract"];
  };
  EXPECT_EQ(contract_of("NORM(ne=[64,64,1,1])"), "f32-lanes");
  for (const char* subject :
       {"NORM(noncontig_rows=1)", "NORM(ne=[64,64,1,1],memory=stepped,memory_of=0)",
        "GRAPH(x=f32[5,64],t=permute[x,axes=[1,0,2,3]],y=norm[t])"})
    EXPECT_EQ(contract_of(subject), "f32") << subject;
}

TEST_F(Colours, AnEntryExcusesOnlyWhatFollowsFromItsNode) {
  const auto with_entry = [&](const std::string& keys, const std::string& mock) {
    write("known.toml", "[[known]]\nbackend = '*'\nreason = 'theirs'\n" + keys);
    return statuses(mock,
                    "--known known.toml --data uniform "
                    "--case 'GRAPH(x=f32[9],a=sqr[x],b=neg[a],y=f32[9],c=silu[y],out=[a])'");
  };
  for (const std::string entry : {"case = 'SQR(*'\n", "case = 'GRAPH(*'\ntensor = 'a'\n"}) {
    EXPECT_EQ(with_entry(entry + "kind = 'mismatch'", "junk:SQR"), "known");
    EXPECT_EQ(with_entry(entry + "kind = 'mismatch'", "junk:SILU"), "fail");
    EXPECT_EQ(with_entry(entry + "kind = 'mismatch'", "junk:*"), "fail");
    EXPECT_EQ(with_entry(entry + "kind = 'stray-write'", "overrun:SQR"), "known");
    EXPECT_EQ(with_entry(entry + "kind = 'stray-write'", "overrun:*"), "fail");
  }
}

TEST_F(Colours, ANewCrashInAnOpThatOnceHadOneIsRed) {
  const std::string sum = shipped_list + "--case 'SUM(ne=[5,1,6,1],permute=[1,0,2,3])'";
  EXPECT_EQ(statuses("", sum), "pass pass pass");
  EXPECT_EQ(statuses("segfault:SUM", sum), "crash crash crash");
}

TEST_F(Colours, ANewFaultInAnOpThatSometimesFailsIsRed) {
  const std::string counts = shipped_list + "-o COUNT_EQUAL --data hard --seed 5";
  const std::vector<Record> clean = mocking("", counts).records("result");
  const std::vector<Record> planted = mocking("one-more:COUNT_EQUAL", counts).records("result");
  ASSERT_EQ(planted.size(), clean.size());
  int passed_by_luck = 0;
  for (size_t i = 0; i < clean.size(); ++i) {
    if (clean[i]["status"] != "pass") continue;
    passed_by_luck += clean[i].contains("may_pass") ? 1 : 0;
    EXPECT_NE(planted[i]["status"], "known") << clean[i]["case"];
  }
  EXPECT_GT(passed_by_luck, 0);
}

TEST_F(Colours, AConstructorThatReturnsAWrongShapeFails) {
  const Ran ran = mocking("even-rows", "--case 'TIMESTEP_EMBEDDING(ne_a=[2,1,1,1],dim=7)'");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(
      ran.first("result")["reason"],
      "ggml_timestep_embedding returns a tensor of f32[8,2,1,1], where f32[7,2,1,1] is right");
  EXPECT_THAT(
      shell(
          "MOCK=even-rows test-ops repro --ggml-dir lib -b CPU --case 'TIMESTEP_EMBEDDING(dim=7)'")
          .error,
      HasSubstr("fails before it has a graph that a program could run: ggml_timestep_embedding"));
}

TEST_F(Colours, AnOpThatAsksForOneThreadGetsAllThatTheRecordSays) {
  EXPECT_EQ(statuses("wants-8-threads", "--case 'POOL_2D()'"), "pass pass pass");
}

TEST_F(Colours, ABackendThatAnAbortHasDamagedIsReplaced) {
  const std::string cases = "-j 1 --case 'SQR()' --case 'NEG()' --case 'ABS()'";
  for (const char* mock : {"cuda-damaged", "cuda-stuck"})
    EXPECT_EQ(statuses(mock, cases), "crash crash crash pass pass pass pass pass pass") << mock;
}

TEST_F(Colours, OnlyAnExpectedFailureAfterAnAbortIsBelievedAtOnce) {
  write("neg.toml",
        "[[known]]\nbackend = '*'\ncase = 'NEG(*'\nkind = 'mismatch'\nreason = 'theirs'");
  EXPECT_EQ(statuses("cuda-damaged",
                     "-j 1 --data uniform --known neg.toml --case 'SQR()' --case 'NEG()' "
                     "--case 'ABS()'"),
            "crash known pass");
}

TEST_F(Colours, ARaceAfterAnAbortIsNotTriedUntilItPasses) {
  EXPECT_EQ(statuses("cuda-racy", "-j 1 --data uniform --case 'SQR()' --case 'NEG()'"),
            "crash fail");
}

TEST_F(Colours, AWriteFarPastTheOutputFailsItsOwnCaseAndNoOther) {
  EXPECT_EQ(statuses("far-overrun:NEG", "-j 1 --data uniform --case 'NEG()' --case 'ABS()'"),
            "crash pass");
  EXPECT_EQ(
      statuses(
          "far-overrun:NEG",
          "-j 1 --data uniform --case 'GRAPH(x=f32[9],y=neg[x],memory=reused)' --case 'ABS()'"),
      "crash pass");
}

TEST_F(Colours, AGgmlNewerThanTheRulesIsSaidToBe) {
  const std::string product =
      " --data uniform --seed 1 --case 'MUL_MAT(type_a=f32,m=32,n=32,k=64)'";
  const Ran ran = shell("MOCK=future test-ops --ggml-dir lib -b CPU" + product);
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.out, HasSubstr("lost precision"));
  EXPECT_THAT(ran.out, HasSubstr("this ggml is newer than the rules, which end at 1.0"));
  EXPECT_FALSE(mocking("", product).first("summary").contains("newer_than_rules"));
}

TEST_F(Colours, AGgmlWithoutAVersionIsTested) {
  const Ran ran = mocking("unstamped", small_case);
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_EQ(details(ran)["version"], "unknown");
}

TEST_F(Colours, ATypeThatWeDoNotKnowIsTestedOrNamed) {
  shell(
      "sed -i 's/\\x00f8_e4m3\\x00/\\x00f8_e9m9\\x00/; s/\\x00q8_K\\x00/\\x00q8_X\\x00/' "
      "lib/libggml-base.so.1");
  const Ran ran = mocking("", "--suite quick -p f8_e9m9 -o MUL_MAT,FLASH_ATTN_EXT,GET_ROWS");
  EXPECT_EQ(ran.status, 0) << ran.out;
  EXPECT_EQ(ran.first("result")["borrowed_decoder"], true);
  EXPECT_EQ(ran.first("summary")["types_without_tests"], Json({"q8_X"}));
}

TEST_F(Colours, F8IsTestedAsWeightsAndAsACache) {
  for (const char* op :
       {"MUL_MAT", "MUL_MAT_ID", "FLASH_ATTN_EXT", "SET_ROWS", "GET_ROWS", "CPY"}) {
    const std::string cases =
        fmt::format("{} --seed 1 --data exact -p f8_e4m3 -o {}", shipped_list, op);
    EXPECT_EQ(mocking("", cases).status, 0) << op;
    EXPECT_EQ(mocking("junk:*", cases).first("summary")["passed"], 0) << op;
  }
}

}  // namespace
}  // namespace test_ops
