#include "tests/tools/watch.hpp"

namespace test_ops {

class OldWatch : public Watch {
 protected:
  OldWatch() : Watch(OLD_GGML_PREFIX) {}
};

TEST_F(OldWatch, JudgesEveryNodeWithFusionOn) {
  const Ran ran = watch("--all", completion());
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_GT(ran.first("watch")["nodes"], 100);
  EXPECT_EQ(ran.first("watch")["judged"], ran.first("watch")["nodes"]);
  EXPECT_EQ(first_failure(watch("", completion(), "fused"))["node_ops"], Json({"RMS_NORM", "MUL"}));
}

TEST_F(Watch, JudgesEveryNodeAndLeavesTheTextAlone) {
  shell("'" + prefix + "/bin/llama-quantize' --pure m.gguf q.gguf Q4_0");
  for (const char* options : {"-fa off", "-m q.gguf -fa on -ctk q8_0 -ctv q4_0"}) {
    const std::string saving = completion(options) + " --prompt-cache-all --prompt-cache saved";
    const std::string unwatched =
        shell("rm -f saved && " + saving + " && mv saved unwatched.state").out;
    const Ran ran = watch("--all", saving);
    ASSERT_EQ(ran.status, 0) << ran.error;
    const Record overview = ran.first("watch");
    EXPECT_GT(overview["nodes"], 100);
    EXPECT_EQ(overview["judged"], overview["nodes"]);
    EXPECT_EQ(overview["layers"].size(), 3);
    // The program may exit before all of its text is out. The state has every token, and the cache.
    const std::string text = read("text");
    EXPECT_THAT(text, HasSubstr("Hello"));
    EXPECT_EQ(text.substr(0, unwatched.size()), unwatched.substr(0, text.size()));
    EXPECT_GT(read("saved").size(), 1000);
    EXPECT_EQ(read("saved"), read("unwatched.state"));
  }
  EXPECT_THAT(run("report w.jsonl").out, HasSubstr("Judged"));
}

TEST_F(Watch, NamesTheFirstWrongKernelAndKeepsIt) {
  const Ran ran = watch("--save bug", completion(), "tail");
  EXPECT_EQ(ran.status, 1);
  const Record failure = first_failure(ran);
  EXPECT_EQ(failure["node"], "ffn_swiglu-0");
  EXPECT_EQ(failure["layer"], 0);
  EXPECT_EQ(failure["token"], 0);
  for (const Record& result : ran.records("result"))
    EXPECT_EQ(result["status"], result["op"] == "SWIGLU" ? "fail" : "pass") << result;
  EXPECT_EQ(ran.first("watch")["captures"][0]["fails_alone"], true);
  shell("rm m.gguf");
  EXPECT_EQ(shell(with_fault("tail") + failure["replay"].get<std::string>()).status, 1);
  EXPECT_EQ(shell(failure["replay"]).status, 0);
}

TEST_F(Watch, FindsAFaultThatNeedsTheValuesOfOneLayer) {
  write("m.gguf", TinyLlama{.gate_gain = 100}.bytes());
  const Ran ran = watch("--seed 1", completion("-n 8"), "clamped");
  EXPECT_EQ(first_failure(ran)["node"], "ffn_swiglu-1");
  EXPECT_EQ(first_failure(ran)["token"], 0);
  const Record overview = ran.first("watch");
  EXPECT_LT(overview["judged"], overview["nodes"]);
}

TEST_F(Watch, LeavesFusionOn) {
  const Record failure = first_failure(watch("", completion(), "fused"));
  EXPECT_EQ(failure["node_ops"], Json({"RMS_NORM", "MUL"}));
  EXPECT_EQ(failure["node"], "attn_norm-0");
}

TEST_F(Watch, NamesAndKeepsTheNodeThatCrashes) {
  const Ran ran = watch("--save bug", completion(), "crash");
  EXPECT_EQ(ran.status, 1);
  const Record failure = first_failure(ran);
  EXPECT_EQ(failure["status"], "crash");
  EXPECT_LT(ran.first("watch")["judged"], ran.first("watch")["nodes"]);
  EXPECT_THAT(ran.error, HasSubstr("nodes in 1 graph:"));
  EXPECT_EQ(failure["node"], "ffn_swiglu-0");
  EXPECT_EQ(shell(failure["replay"]).status, 0);
  EXPECT_THAT(shell(with_fault("crash") + failure["replay"].get<std::string>()).out,
              HasSubstr("CRASH"));
}

TEST_F(Watch, TellsAWrongKernelFromAModelThatLeavesTheRange) {
  const Ran wrong = watch("", completion(), "nan");
  EXPECT_EQ(wrong.first("watch")["first_non_finite"]["node"], "ffn_swiglu-0");
  EXPECT_EQ(wrong.first("watch")["first_non_finite"]["reference_has_it"], false);
  write("m.gguf", TinyLlama{.value_gain = 1e6F}.bytes());
  const Ran overflowing = watch("", completion());
  const Record overview = overflowing.first("watch");
  EXPECT_EQ(overview["first_non_finite"]["layer"], 1);
  EXPECT_EQ(overview["first_non_finite"]["reference_has_it"], true);
  EXPECT_EQ(overview["largest"][0]["node"], "Vcur-1");
  EXPECT_EQ(overflowing.first("summary")["failed"], 0);
  EXPECT_EQ(overflowing.status, 3);
}

TEST_F(Watch, TakesTheMasksOfASamplerForNoOverflow) {
  const Ran ran = watch("--all", completion("--backend-sampling --temp 0.8 -n 2"));
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_THAT(ran.out, HasSubstr("top_p_bias"));
  EXPECT_FALSE(ran.first("watch").contains("first_non_finite")) << ran.error;
}

TEST_F(Watch, PassesAContextShift) {
  const Ran ran =
      watch("--all", completion("--context-shift -c 256 -n 12 -p " + std::string(245, 'a')));
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_THAT(ran.out, HasSubstr("shift=1"));
}

TEST_F(Watch, WritesCasesThatRun) {
  watch("--write-cases seen.txt", completion());
  EXPECT_THAT(read("seen.txt"), testing::AllOf(HasSubstr("\nMUL_MAT("), HasSubstr("\nGRAPH(")));
  expect_pass(ggml + "-b CPU --cases seen.txt");
}

TEST_F(Watch, IsNeverGreenWithoutEvidence) {
  const Ran blind = watch("", "true");
  EXPECT_EQ(blind.status, 3);
  EXPECT_THAT(blind.error, HasSubstr("linked statically"));
  const Ran failed = watch("", "false");
  EXPECT_EQ(failed.status, 3);
  EXPECT_THAT(failed.error, HasSubstr("the program failed before it ran a graph"));
  EXPECT_EQ(watch("", "sh -c \"" + completion() + "; exit 7\"").status, 7);
  expect_refusal("watch -- ./absent", "no such program");
}

TEST_F(Watch, EveryFormatSaysWhatWasNotJudgedAndHowTheProgramEnded) {
  const std::vector<std::string> files = {"w.txt", "w.xml", "w.csv", "w.sql", "w.md", "w.html"};
  std::string reports;
  for (const std::string& file : files) reports += " --report " + file;
  write("m.gguf", TinyLlama{.value_gain = 1e6F}.bytes());
  const Ran ran = watch(reports, "sh -c \"" + completion() + "; exit 7\"");
  const Record summary = ran.first("summary");
  const int64_t unjudged = ran.first("watch")["unjudged"];
  const int64_t nodes = unjudged + ran.first("watch")["judged"].get<int64_t>();
  EXPECT_EQ(summary["unjudged_nodes"], unjudged);
  EXPECT_EQ(summary["program_status"], 7);
  for (const std::string& file : files) {
    EXPECT_THAT(read(file), HasSubstr(fmt::format("not judged: {} of {} nodes", unjudged, nodes)))
        << file;
    EXPECT_THAT(read(file), HasSubstr("the program ended with status 7")) << file;
  }
  EXPECT_THAT(read("w.xml"), HasSubstr("errors=\"1\""));
  EXPECT_THAT(read("w.sql"), testing::EndsWith("COMMIT;\n"));
}

TEST_F(Watch, ACaptureShrinksDumpsAndRunsElsewhere) {
  const std::string capture = " --capture " + capture_of("tail");
  const Ran shrunk =
      shell(with_fault("tail") + "test-ops shrink --output jsonl -b CPU" + ggml + capture);
  EXPECT_THAT(shrunk.first("result")["case"], HasSubstr("f32[1]"));
  EXPECT_EQ(shell(with_fault("tail") + "test-ops --bisect -b CPU" + ggml + capture).status, 1);
  const Record dumped = jsonl("-b faulty:none --dump d" + capture).first("result");
  EXPECT_EQ(dumped["status"], "pass");
  EXPECT_FALSE(read(dumped["dump"].get<std::string>() + "/gate.npy").empty());
}

TEST_F(Watch, ADamagedCaptureIsRefused) {
  const std::string whole = read(capture_of("tail"));
  write("cut", whole.substr(0, whole.size() - 1));
  write("changed", whole.substr(0, whole.size() - 4) + "abcd");
  shell("truncate -s 257M large");
  expect_refusal("-b cpu --capture cut", "damaged or cut off");
  expect_refusal("-b cpu --capture changed", "damaged or cut off");
  expect_refusal("-b cpu --capture large", "over the limit of 256 MiB");
  expect_refusal("-b cpu --capture m.gguf", "not a capture");
}

}  // namespace test_ops
