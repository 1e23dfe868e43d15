// --tests-from on a ggml that has moved on, and constructors that have changed.

#include "tests/backends/mock_ggml.hpp"

namespace test_ops {

class NextGgml : public GgmlBuild {
 protected:
  void SetUp() override {
    GgmlBuild::SetUp();
    if (IsSkipped()) return;
    install("libggml.so", "next_ggml.c");
    const Ran ran = shell(fmt::format(
        "cc -I'{}/include' '{}/tests/backends/next_peer.c' -o lib/test-backend-ops -Llib -lggml "
        "lib/libreal.so.1 lib/libggml-base.so.1 -Wl,--disable-new-dtags,-rpath,$PWD/lib",
        prefix, SOURCE_DIR));
    ASSERT_EQ(ran.status, 0) << ran.error;
  }

  Ran next(const std::string& change, const std::string& arguments) const {
    return shell(fmt::format("NEXT={} test-ops {} --ggml-dir lib -b CPU --seed 1 --output jsonl",
                             change, arguments));
  }

  static std::set<std::string> failed_cases(const Ran& ran) {
    std::set<std::string> cases;
    for (const Record& result : ran.records("result")) {
      if (result.contains("kind")) cases.insert(result["case"].get<std::string>());
    }
    return cases;
  }

  const std::string from = " --tests-from lib/test-backend-ops ";
  const std::string news = from + "--suite quick -o TRIPLE,SCALE,SQR_SIN -p 'n=|type=f32|^ne=' ";
  const std::string reversed =
      "SCALE(type=f32,ne=[40,3,1,1],scale=2.000000,bias=0.000000,reversed=1)";
};

TEST_F(NextGgml, ANewOpParameterAndFusionFailUntilTheyAreMended) {
  using testing::ElementsAre;
  EXPECT_THAT(failed_cases(next("op", news)),
              ElementsAre("TRIPLE(n=40)", "TRIPLE(n=40,variant=2)"));
  EXPECT_THAT(failed_cases(next("parameter", news)), ElementsAre(reversed));
  EXPECT_THAT(failed_cases(next("fusion", news)), ElementsAre("SQR_SIN(ne=[40,3,1,1])"));

  const Ran mended = next("", news);
  EXPECT_EQ(mended.status, 0) << mended.error;
  EXPECT_EQ(mended.first("summary")["agreed"], 12);
  std::set<int> threads;
  for (const Record& result : mended.records("result")) {
    const bool is_opaque = result["op"] == "TRIPLE" || result["case"] == reversed;
    EXPECT_EQ(result.value("compared_with", ""), is_opaque ? "ggml:CPU" : "") << result["case"];
    if (is_opaque) threads.insert(result["threads"].get<int>());
  }
  EXPECT_GE(threads.size(), 3);
}

TEST_F(NextGgml, AnOpaqueCaseHasPoisonGuardBandsAndThePeersLimit) {
  const std::string one = from + "--case 'TRIPLE(n=16)'";
  EXPECT_EQ(next("unwritten", one).first("result")["kind"], "unwritten");
  EXPECT_EQ(next("overrun", one).first("result")["kind"], "stray-write");
  const Record coarse = next("coarse", one).first("result");
  EXPECT_EQ(coarse["status"], "pass");
  EXPECT_GT(coarse["nmse"], 1e-7);
  EXPECT_EQ(coarse["threshold"], 1e-4);
}

TEST_F(NextGgml, AnOpaqueFailureReplaysRerunsAndHasAFindingAndAReproducer) {
  const Ran ran = next("op", from + "-o TRIPLE --report all.jsonl");
  const Record finding = ran.first("summary")["findings"].at(0);
  EXPECT_EQ(finding["cases"], 2);
  const Record& failure = finding["example"];
  const std::string replay = failure["replay"];
  EXPECT_EQ(shell("NEXT=op " + replay + " --output jsonl").first("result")["inputs"],
            failure["inputs"]);
  EXPECT_NE(ran.records("result")[0]["inputs"], ran.records("result")[1]["inputs"]);
  EXPECT_EQ(shell("NEXT=op test-ops --rerun all.jsonl").status, 1);
  EXPECT_EQ(shell("test-ops --rerun all.jsonl").status, 0);

  const Ran written = shell("NEXT=op test-ops repro" + replay.substr(replay.find(' ')));
  ASSERT_EQ(written.status, 0) << written.error;
  ASSERT_EQ(shell(fmt::format("cc repro.c -I'{}/include' -Llib -lggml lib/libreal.so.1 "
                              "lib/libggml-base.so.1 -lm -Wl,--disable-new-dtags,-rpath,$PWD/lib",
                              prefix))
                .status,
            0);
  EXPECT_EQ(shell("NEXT=op ./a.out").status, 1);
  EXPECT_EQ(shell("./a.out").status, 0);
}

TEST_F(NextGgml, AnImportedFailureShrinksToAGraphThatNeedsNoProgram) {
  const Record shrunk =
      next("fusion", "shrink" + from + "--case 'SQR_SIN(ne=[40,3,1,1])'").first("result");
  EXPECT_EQ(shrunk["op"], "GRAPH");
  EXPECT_EQ(shrunk["shrunk_from"], "SQR_SIN(ne=[40,3,1,1])");
  EXPECT_THAT(shrunk["replay"].get<std::string>(), Not(HasSubstr("--tests-from")));
}

TEST_F(NextGgml, ItsLogIsReadWhole) {
  write("log.txt", "  TRIPLE(n=40): FAIL\n  " + reversed + ": OK\n");
  EXPECT_EQ(next("", "--cases log.txt").first("summary")["unreadable"], 2);
  const Ran ran = next("", "--data uniform --cases log.txt" + from);
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.records("result").size(), 3);
}

TEST_F(NextGgml, TheSummaryNamesWhatGotNoCaseAndSuggestsTheProgram) {
  const Record alone = next("", "-o NEG --suite quick").first("summary");
  EXPECT_THAT(alone["ops_without_tests"], testing::Contains("TRIPLE"));
  EXPECT_EQ(alone["parameters_without_tests"], Json({"ggml_scale_set_reversed"}));
  EXPECT_EQ(alone["unused_peer"], "lib/test-backend-ops");

  const Record with_peer = next("", "-o NEG --suite quick" + from).first("summary");
  EXPECT_THAT(with_peer["ops_without_tests"], Not(testing::Contains("TRIPLE")));
  EXPECT_FALSE(with_peer.contains("parameters_without_tests"));
  EXPECT_FALSE(with_peer.contains("unused_peer"));
}

TEST_F(NextGgml, AChangedConstructorIsNoWrongKernel) {
  const std::string cases = "--case 'RMS_NORM()' --case 'NEG()' ";
  for (const std::string change : {"longer", "other", "refusing", "shifted"}) {
    const Ran ran = next(change + "-constructor", cases);
    EXPECT_EQ(ran.status, 0) << change;
    EXPECT_EQ(ran.first("result")["status"], "unsupported") << change;
    EXPECT_THAT(ran.first("summary")["changed_constructors"].value("RMS_NORM", ""),
                HasSubstr("ggml_rms_norm "));
    EXPECT_EQ(next(change + "-constructor", cases + "--bisect").status, 125) << change;
  }
  EXPECT_EQ(next("", cases + "--bisect").status, 0);
}

TEST_F(NextGgml, ThePeersCasesOfAChangedConstructorStillRun) {
  const std::string norms = from + "-o RMS_NORM --suite quick";
  EXPECT_EQ(next("longer-constructor", norms).first("summary")["agreed"], 3);
  EXPECT_FALSE(next("", norms).first("summary").contains("agreed"));
}

TEST_F(NextGgml, AProgramThatCannotListItsCasesIsRefused) {
  const std::string start = "--ggml-dir lib -b CPU --tests-from ";
  expect_refusal(start + "absent", "cannot run 'absent': No such file");
  expect_refusal(start + "/bin/true", "loads no shared ggml");
  expect_refusal(start + "'" + prefix + "/bin/test-backend-ops'", "is of another build");
  expect_refusal("-b cpu" + from, "--tests-from needs --ggml-dir");
  ASSERT_EQ(shell("echo 'int main(void) { return 0; }' | cc -static -x c - -o alone").status, 0);
  expect_refusal(start + "./alone", "loads no shared ggml");
  const Ran dying = shell("PEER_DIES=1 test-ops --ggml-dir lib -b CPU" + from);
  EXPECT_EQ(dying.status, 2);
  EXPECT_THAT(dying.error, HasSubstr("killed by signal 11"));
}

}  // namespace test_ops
