// `watch` on the small graphs of watched_graphs.c, and on the backends of other_backends.c.
#include "tests/program.hpp"

namespace test_ops {
namespace {

class WatchGraph : public GgmlTest {
 protected:
  void SetUp() override {
    GgmlTest::SetUp();
    if (IsSkipped()) return;
    const Ran ran = shell(fmt::format(R"(
        set -e; mkdir lib; ln -s '{0}'/lib/libggml-{{base,cpu}}.so.? lib
        build() {{
          cc -I'{0}/include' "$@" -Wl,--no-as-needed,-rpath,$PWD/lib lib/libggml-*.so.? -lm
        }}
        build -shared -fPIC '{1}/other_backends.c' -o lib/libggml-base.so -Wl,-soname,libggml-base.so
        ln -s libggml-base.so lib/libggml-cpu-any.so
        build '{1}/watched_graphs.c' -o graphs -Wl,--no-as-needed lib/libggml-base.so)",
                                      prefix, SOURCE_DIR "/tests/tools"));
    ASSERT_EQ(ran.status, 0) << ran.error;
  }

  /// The records are in place of the program's output, which must be as it is unwatched.
  Ran watch(const std::string& graph, const std::string& mock = "",
            const std::string& options = "") const {
    Ran ran = shell(fmt::format("MOCK={} test-ops watch --all --report w.jsonl {} -- ./graphs {}",
                                mock, options, graph));
    EXPECT_THAT(ran.out, HasSubstr("0x")) << graph << ran.error;
    EXPECT_EQ(ran.out, shell(fmt::format("MOCK={} ./graphs {}", mock, graph)).out) << graph;
    ran.out = read("w.jsonl");
    return ran;
  }

  /// Its last node.
  Record expect_judged(const std::string& graph, const std::string& mock = "") const {
    const Ran ran = watch(graph, mock);
    EXPECT_EQ(ran.status, 0) << graph << ran.error;
    const std::vector<Record> results = ran.records("result");
    EXPECT_FALSE(results.empty()) << graph << ran.error;
    return results.empty() ? Record::object() : results.back();
  }

  void expect_unjudged(const std::string& graph, const std::string& reason) const {
    const Ran ran = watch(graph);
    EXPECT_EQ(ran.status, 3) << graph << ran.error;
    EXPECT_THAT(ran.first("watch")["not_judged"].dump(), HasSubstr(reason)) << graph;
  }
};

TEST_F(WatchGraph, TellsNegativePositionsFromTokens) {
  const Record shifted = expect_judged("rope -1270");
  EXPECT_THAT(shifted["case"], testing::AllOf(HasSubstr("n_ctx=2048"), HasSubstr("shift=1")));
  EXPECT_FALSE(shifted.contains("token"));
  EXPECT_EQ(expect_judged("rope 1270")["token"], 1270);
}

TEST_F(WatchGraph, ReadsEachAttribute) {
  EXPECT_THAT(expect_judged("untruncated 100")["case"], HasSubstr("truncate=0"));
}

TEST_F(WatchGraph, JudgesAllThatAnOptimizerWrites) {
  EXPECT_EQ(expect_judged("adamw")["op"], "OPT_STEP_ADAMW");
}

TEST_F(WatchGraph, JudgesNoNodeByAFormulaThatIgnoresAPartOfIt) {
  expect_unjudged("accumulator 25", "op_params[0]");
  expect_unjudged("hint 1", "op_params[2]");
  expect_unjudged("activations 50", "op_params[3]");
  expect_unjudged("sum-word", "op_params[0]");
  expect_unjudged("copy-operand", "src[2]");
  expect_unjudged("sleep", "no reference");
}

TEST_F(WatchGraph, JudgesSkippedExperts) {
  EXPECT_EQ(expect_judged("experts -1")["status"], "pass");
}

TEST_F(WatchGraph, JudgesTheClampedGate) {
  EXPECT_THAT(expect_judged("clamped-gate")["case"], HasSubstr("limit=0.5"));
}

TEST_F(WatchGraph, JudgesEveryPrecisionOfAProduct) {
  for (const char* precision : {"10", "15", "20"})
    EXPECT_EQ(expect_judged(fmt::format("accumulator {}", precision))["status"], "pass");
  for (const char* precision : {"30", "40"})
    EXPECT_EQ(expect_judged(fmt::format("activations {}", precision))["status"], "pass");
}

TEST_F(WatchGraph, AllowsBf16OnlyWhereTheNodeDoesAndTheBackendMay) {
  EXPECT_EQ(expect_judged("accumulator 15", "CUDA")["contract"], "bf16");
  EXPECT_EQ(watch("accumulator 0", "CUDA").status, 1);
  EXPECT_EQ(watch("accumulator 15", "bf16").status, 1);
}

TEST_F(WatchGraph, JudgesAttentionOverTheListedRows) {
  for (const char* graph : {"attention -1", "attention 20"}) {
    const Record node = expect_judged(graph);
    EXPECT_THAT(node["case"], testing::AllOf(HasSubstr("FLASH_ATTN_EXT"), HasSubstr("kv=8")));
    EXPECT_EQ(node["status"], "pass");
  }
}

TEST_F(WatchGraph, ClaimsNoOverflowForAMaskOrAnUndefinedResult) {
  for (const char* options : {"", "--wide-groups"}) {
    const Ran ran = watch("sampler", "", options);
    EXPECT_EQ(ran.status, 0) << ran.error;
    EXPECT_FALSE(ran.first("watch").contains("first_non_finite")) << ran.error;
  }
  EXPECT_THAT(watch("root").error,
              testing::AllOf(HasSubstr("undefined for its operands"), Not(HasSubstr("the range"))));
}

TEST_F(WatchGraph, ComparesAnOpaqueNodeWithTheCpu) {
  const Record agreed = expect_judged("hint 1", "device");
  EXPECT_EQ(agreed["compared_with"], "ggml:CPU");
  EXPECT_THAT(watch("hint 1", "device").error, HasSubstr("That does not clear the backend"));
  EXPECT_EQ(watch("hint 1", "wrong-device").status, 1);
}

TEST_F(WatchGraph, JudgesTheMembersOfATensorParallelDeviceAndTheirSums) {
  const Ran right = watch("parallel");
  EXPECT_EQ(right.status, 0) << right.error;
  EXPECT_EQ(right.first("watch")["checks"]["device_sum"], 2);
  const Ran wrong = watch("parallel", "stale-sum");
  EXPECT_EQ(wrong.status, 1) << wrong.error;
  EXPECT_THAT(wrong.error, HasSubstr("Wrong: first the sum between devices"));
}

TEST_F(WatchGraph, FindsAWriteThatAnOptimizerMovedBeforeARead) {
  EXPECT_EQ(watch("state 0").status, 0);
  const Ran ran = watch("state 1");
  EXPECT_EQ(ran.status, 1) << ran.error;
  EXPECT_THAT(ran.error, HasSubstr("Wrong: first the ordering at node 'reader'"));
}

TEST_F(WatchGraph, SeesCallsThatStayWithinALibrary) {
  const Record overview = watch("state 0", "bound").first("watch");
  EXPECT_EQ(overview["judged"], 3);
  EXPECT_EQ(overview["unjudged"], 0);
  const Ran blind = watch("state 2", "bound");
  EXPECT_EQ(blind.status, 3);
  EXPECT_THAT(blind.error, HasSubstr("where watch cannot see"));
}

TEST_F(WatchGraph, ReadsNoPartOfWhatABackendRearranges) {
  for (const char* graph : {"tall 0", "tall 1", "cache"})
    EXPECT_EQ(expect_judged(graph, "CANN")["status"], "pass");
}

TEST_F(WatchGraph, NeedsNoVersionAndNoRegistry) {
  EXPECT_EQ(expect_judged("rope", "ollama")["status"], "pass");
  EXPECT_EQ(shell("MOCK=ollama test-ops --ggml-dir lib -b CPU" + small_case).status, 0);
}

}  // namespace
}  // namespace test_ops
