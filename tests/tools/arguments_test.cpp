// Arguments that could be dropped, hang, check nothing, or destroy an input.

#include "tests/program.hpp"

namespace test_ops {

using Arguments = ProgramTest;

TEST_F(Arguments, WholeCasesInOpsJoinTheOtherListedCases) {
  write("more.txt", "ROPE()\n");
  const Ran ran = jsonl("list -o 'ARGMAX()' --case 'SOFT_MAX()' --cases more.txt");
  EXPECT_EQ(ran.records("case").size(), 3U);
}

TEST_F(Arguments, ListedCasesJoinASuiteThatIsNamed) {
  write("own.txt", "ARGMAX(ne=[77,3,1,1])\n");
  const size_t suite = jsonl("list -o ARGMAX --suite quick").records("case").size();
  EXPECT_EQ(jsonl("list -o ARGMAX --suite quick --cases own.txt").records("case").size(),
            suite + 1);
  EXPECT_EQ(jsonl("list -o ARGMAX --cases own.txt").records("case").size(), 1U);
}

TEST_F(Arguments, WhatIsLeftOutIsNoted) {
  write("empty.txt", "no case here\n");
  for (const auto& [arguments, note] : std::vector<std::pair<std::string, std::string>>{
           {"-o MUL_MAT --case 'ROPE()'", "-o leaves out 1 of the cases of --case"},
           {"-p q5_1 --case 'ROPE()'", "-p leaves out 1 "},
           {"--cases empty.txt", "no case was found in empty.txt"}}) {
    EXPECT_THAT(run(fmt::format("-b cpu {}{}", arguments, small_case)).out, HasSubstr(note));
    EXPECT_THAT(run(fmt::format("list {}{}", arguments, small_case)).error, HasSubstr(note));
  }
}

TEST_F(Arguments, AGgmlDirThatNothingUsesIsRefused) {
  run("-b faulty:f16-exp --case 'SOFT_MAX()' --report r.jsonl");
  for (const std::string arguments :
       {"-b cpu", "-b auto -b faulty:none", "sweep -b cpu", "list -b cpu", "backends -b cpu",
        "--rerun r.jsonl", "--rerun r.jsonl -b cpu"}) {
    expect_refusal(arguments + " --ggml-dir broken",
                   "-b cpu and -b cuda are the kernels of test-ops, and -b CPU and");
  }
  expect_refusal("-b cpu -b CPU --ggml-dir broken", "'broken' is not a folder");
  // The file's own folder is no argument of the user's.
  shell(R"(sed -i 's/"ggml_dir":"/&gone/' r.jsonl)");
  expect_pass("--rerun r.jsonl -b cpu");
}

TEST_F(Arguments, AnOpOrABaselineThatIsNotTestedIsNoted) {
  EXPECT_THAT(run("-b cpu -o ARGMAX,ADD --suite quick").out, HasSubstr("note: ADD is not tested"));
  expect_pass("-b cpu -b faulty:none --report base.jsonl" + small_case);
  EXPECT_THAT(run("-b cpu --baseline base.jsonl" + small_case).out,
              HasSubstr("passes on faulty:none are not checked"));
  expect_refusal("--rerun base.jsonl --test-file graph.txt", "its cases from the file");
}

TEST_F(Arguments, ARuleThatCannotApplyIsNoted) {
  const auto printed_for = [&](const std::string& keys, const std::string& more = "") {
    write("t.toml", "[[rules]]\nthreshold = 0.5\n" + keys);
    return run("-b cpu --tolerances t.toml" + small_case + more).out;
  };
  for (const std::string name : {"CPU", "cpu.", "", "CUDA0"})
    EXPECT_THAT(printed_for("backend = '" + name + "'"), HasSubstr("t.toml:3: '" + name + "'"));
  EXPECT_THAT(printed_for("where = { type_a = 'Q5_1' }"), HasSubstr("matches no type"));
  EXPECT_THAT(printed_for("", "--threshold 0.1"), HasSubstr("--tolerances is not used"));
  EXPECT_THAT(printed_for("backend = ['ggml:CUDA*', 'cu*', '!cpu']\nwhere = { type_a = 'iq*' }"),
              Not(HasSubstr("note:")));
  EXPECT_THAT(run("-b cpu --known '" SOURCE_DIR "/tolerances/known-ggml.toml'" + small_case).out,
              Not(HasSubstr("note:")));
}

TEST_F(Arguments, ADeepTomlKeyIsRefused) {
  std::string key = "a";
  for (int i = 0; i < 200'000; ++i) key += ".a";
  write("deep.toml", key + " = 1");
  expect_refusal("-b cpu --known deep.toml", "nested");
}

TEST_F(Arguments, NoRepeatedOptionIsDroppedInSilence) {
  for (const char* arguments : {"-p a -p b", "--known a --known b", "--baseline a --baseline b",
                                "--suite quick --suite default", "--cases - --known -"})
    expect_refusal(arguments, "given twice");
  const Ran amended = jsonl("-b cpu --seed 1 --seed 2" + small_case);
  EXPECT_EQ(amended.first("run")["seed"], "0x2");
  EXPECT_THAT(amended.error, HasSubstr("--seed is given twice"));
  expect_pass("list -p q5 -p q5" + small_case);
}

TEST_F(Arguments, NoRegexHangs) {
  const auto status_with = [&](const std::string& pattern) {
    return shell("timeout 60 test-ops list -p '" + pattern + "'" + small_case).status;
  };
  for (const char* pattern : {"(.*)*(.*)*x!", "(.*)*(.*)*[!?]", "^(?!.*q5_1)"})
    EXPECT_EQ(status_with(pattern), 3) << pattern;
  for (const char* pattern : {"^(?=.*m=16).*q5_1", R"(\bk=\d+,bs=\[(1),\1\])", "(.*)*(.*)*o=1"})
    EXPECT_EQ(status_with(pattern), 0) << pattern;
  EXPECT_EQ(status_with(R"((.*)*(.*)*\1[!?])"), 2);
}

TEST_F(Arguments, ASanitizerThatWouldSeeNothingIsRefused) {
  write("compute-sanitizer",
        "#!/bin/sh\nwhile [ \"${1#--}\" != \"$1\" ]; do shift 2; done\nexec \"$@\"\n");
  const Ran ran =
      shell("chmod +x compute-sanitizer; PATH=$PWD:$PATH test-ops -b cpu --sanitize memcheck" +
            small_case);
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.error, HasSubstr("would check nothing on cpu"));
}

TEST_F(Arguments, NoOutputMayBeAnInput) {
  write("in.txt", "ARGMAX()\n");
  shell(
      "ln -s in.txt soft.txt; ln in.txt hard.txt; ln -s new.md dangling.md;"
      "mkdir -p dump/sample; ln in.txt dump/sample/case.txt");
  for (const std::string input :
       {"--baseline ", "--rerun ", "--known ", "--tolerances ", "--cases ", "--model ",
        "--test-file ", "-b plugin:", "report ", "compare other.jsonl ", "--cases - <"}) {
    for (const char* output :
         {"--report ./in.txt", "--report soft.txt", "--report hard.txt", ">>in.txt"})
      expect_refusal(input + "in.txt " + output, "would overwrite");
  }
  for (const char* arguments :
       {"calibrate --known in.txt --write hard.txt", "fuzz --known in.txt --append soft.txt",
        "--cases dump/sample/case.txt --dump dump"})
    expect_refusal(arguments, "would overwrite");
  for (const char* arguments : {"--report out.md >out.md", "--report new.md --report dangling.md",
                                "calibrate --write x.txt --report x.txt"})
    expect_refusal(arguments, "given twice");
  EXPECT_EQ(read("in.txt"), "ARGMAX()\n");
  expect_pass("fuzz -b cpu --time 0.2 --seed 1 --cases in.txt --append in.txt");
}

}  // namespace test_ops
