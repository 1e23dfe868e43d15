// What helps a project to adopt test-ops: labels, --write-known, test-ops.toml and completion.
#include "tests/program.hpp"

namespace test_ops {
namespace {

class FirstRun : public GgmlTest {
 protected:
  /// A listed abort, a listed wrong count, and what the fault "tail" breaks.
  const std::string cases = ggml +
                            "-b CPU --seed 1 --data exact --case 'MUL_MAT_ID(type_b=f16)' "
                            "--case 'COUNT_EQUAL(type=i32,ne=[1,1,9,4])' "
                            "--case 'SWIGLU(ne_a=[192,2,1,1])' ";

  Ran with_tail(const std::string& arguments) const {
    return shell(with_fault("tail") + "test-ops " + cases + arguments);
  }
};

TEST_F(FirstRun, NewFindingsComeFirstAndListedOnesAreNamed) {
  const Ran ran = with_tail("--output jsonl --report r.md --report r.html --report r.txt");
  EXPECT_EQ(ran.status, 1);
  const Json findings = ran.first("summary")["findings"];
  ASSERT_EQ(findings.size(), 3);
  EXPECT_EQ(findings[0]["ops"], Json({"SWIGLU"}));
  EXPECT_EQ(findings[0]["model_like_cases"], 1);
  EXPECT_EQ(findings[1]["listed"], Json({{"count-equal", 1}}));
  EXPECT_EQ(findings[2]["listed"], Json({{"experts-f16", 1}}));
  EXPECT_EQ(findings[2]["model_like_cases"], 0);
  for (const char* report : {"r.md", "r.html", "r.txt"})
    EXPECT_THAT(read(report), HasSubstr("new findings on ggml: 1; listed among")) << report;
  EXPECT_THAT(read("r.md"), testing::AllOf(HasSubstr("[new]"), HasSubstr("[listed: count-equal]")));
}

TEST_F(FirstRun, AWrittenListExcusesItsFailuresAndNoOthers) {
  EXPECT_EQ(run(cases + "--write-known k.toml").status, 1);
  expect_pass(cases + "--known k.toml");
  EXPECT_EQ(with_tail("--known k.toml").status, 1);
  write("k.toml", read("k.toml") + "# mine");
  const std::string before = read("k.toml");
  EXPECT_THAT(with_tail("--write-known k.toml").error, HasSubstr("added 1 entry to k.toml"));
  EXPECT_THAT(read("k.toml"), testing::StartsWith(before));
  EXPECT_EQ(with_tail("--known k.toml").status, 0);
  EXPECT_EQ(with_tail("--known k.toml --case 'SWIGLU(ne_a=[66,2,1,1])'").status, 1);
  const std::string crashing = with_fault("crash") + "test-ops " + cases;
  EXPECT_EQ(shell(crashing + "--known k.toml").status, 1);
  shell(crashing + "--write-known k.toml");
  EXPECT_EQ(shell(crashing + "--known k.toml").status, 0);
  write("other.toml", "");
  expect_refusal(cases + "--known other.toml --write-known k.toml", "cannot name another file");
}

TEST_F(FirstRun, AWrittenListHasAFaultThatItsSeedSpared) {
  const std::string repeats =
      ggml +
      "-b CPU,weights=repack --data exact --case "
      "'MUL_MAT_ID(type_a=q4_0,n_mats=5,n_used=4,m=16,n=1,k=256,dup=1)' --seed 1 ";
  const std::vector<Record> results = jsonl(repeats + "--samples 16").records("result");
  const auto spared =
      std::ranges::find_if(results, [](const Record& one) { return one["status"] == "pass"; });
  if (spared == results.end()) GTEST_SKIP() << "this processor repacks no such weights";
  expect_pass(repeats + "--write-known k.toml --sample " + (*spared)["sample"].dump());
  EXPECT_GT(jsonl(repeats + "--samples 16 --known k.toml").first("summary")["known"], 0);
  expect_pass(repeats + "--samples 16 --known k.toml");
}

TEST_F(FirstRun, TheBuiltInListExcusesOnlyListedFaults) {
  expect_pass(cases + "--known builtin");
  EXPECT_EQ(with_tail("--known builtin").status, 1);
  expect_refusal(cases + "--known builtin --write-known k.toml", "the built-in list");
  shell("mkdir .git below");
  write("test-ops.toml", "known = 'builtin'\n");
  EXPECT_EQ(shell("cd below; test-ops " + cases).status, 0);
}

using ProjectFile = ProgramTest;

TEST_F(ProjectFile, HoldsOptionsThatTheCommandLineOverrides) {
  shell("mkdir -p .git deep/er");
  write("test-ops.toml",
        "\xEF\xBB\xBF"
        "backend = ['cpu']\r\nsuite = 'quick'\r\nops = 'ARGMAX'\r\nseed = 7\r\n"
        "report = ['all.jsonl']\r\n[sweep]\r\nsamples = 5\r\n");
  const Ran ran = shell("cd deep/er; test-ops --output jsonl");
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_EQ(ran.first("result")["op"], "ARGMAX");
  EXPECT_THAT(ran.first("result")["replay"], HasSubstr("-b cpu"));
  const std::string whole = read("all.jsonl");
  EXPECT_THAT(whole, HasSubstr("\"seed\":\"0x7\""));
  // A replay runs only its case, and overwrites no report.
  EXPECT_EQ(jsonl("--data exact" + small_case).records("result").size(), 1);
  EXPECT_EQ(read("all.jsonl"), whole);
  EXPECT_EQ(jsonl("-o COUNT_EQUAL").first("result")["op"], "COUNT_EQUAL");
  EXPECT_EQ(jsonl("sweep" + small_case).first("sweep")["samples"], 5);
}

TEST_F(ProjectFile, NamesTheLineOfAMistake) {
  write("test-ops.toml", "backend = 'cpu'\nsuit = 'quick'\n");
  expect_refusal("", "test-ops.toml:2");
  expect_pass("--no-project-file -b cpu" + small_case);
  write("test-ops.toml", "backend = 'cpu'\n\njobs = 0\n");
  expect_refusal("", "test-ops.toml:3");
}

TEST_F(ProjectFile, OpsMayBePatternsAndFamilies) {
  const auto ops = [&](const std::string& list) {
    return shell("test-ops list --suite quick -o " + list + " | cut -d'(' -f1 | sort -u").out;
  };
  EXPECT_EQ(ops("'pool_*,ARGMAX'"), "ARGMAX\nPOOL_1D\nPOOL_2D\n");
  EXPECT_THAT(ops("scan"), testing::AllOf(HasSubstr("SSM_SCAN"), Not(HasSubstr("MUL_MAT"))));
  EXPECT_EQ(ops("rope"), "ROPE\n");
  expect_refusal("list -o 'NOPE*'", "no op matches 'NOPE*'");
}

TEST_F(ProjectFile, BashCompletesCommandsOptionsAndOps) {
  const auto completed = [&](const std::string& words, int last) {
    return shell(fmt::format("source <(test-ops completion bash); COMP_WORDS=(test-ops {}); "
                             "COMP_CWORD={}; _test_ops; echo ${{COMPREPLY[*]}}",
                             words, last))
        .out;
  };
  EXPECT_EQ(completed("swe", 1), "sweep\n");
  EXPECT_EQ(completed("--write-k", 1), "--write-known\n");
  EXPECT_EQ(completed("watch --wide", 2), "--wide-groups\n");
  EXPECT_EQ(completed("-o POOL", 2), "POOL_1D POOL_2D\n");
  expect_refusal("completion csh", "shell");
}

}  // namespace
}  // namespace test_ops
