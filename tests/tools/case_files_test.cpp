// Logs and tables as --cases, with lines that cannot be read.

#include <pugixml.hpp>

#include "tests/program.hpp"

namespace test_ops {

class CaseFiles : public ProgramTest {
 protected:
  CaseFiles() {
    write("fork.log",
          "  MUL_MAT(type_a=q4_0,m=4,n=1,k=32): OK\n"
          "  MUL_MAT(type_a=zz9,m=4,n=1,k=32): FAIL\n"
          "  MUL_MAT(type_a=f16,m=4,n=1,k=32,twist=4): OK\n"
          "  SOFT_MAX(ne=[9,3,1,1]): OK\n");
  }

  const std::string fork = " --cases fork.log --data uniform --seed 1 ";
};

TEST_F(CaseFiles, AnUnreadableLineIsNamedAndTheOthersRun) {
  const Ran ran = jsonl("-b cpu" + fork);
  EXPECT_EQ(ran.status, 2);
  EXPECT_EQ(ran.first("summary")["passed"], 2);
  EXPECT_EQ(ran.first("summary")["unreadable"], 2);
  const Record second = ran.records("unreadable").at(1);
  EXPECT_EQ(second["file"], "fork.log");
  EXPECT_EQ(second["line"], 3);
  EXPECT_EQ(second["text"], "MUL_MAT(type_a=f16,m=4,n=1,k=32,twist=4)");
  EXPECT_THAT(second["cause"].get<std::string>(), HasSubstr("unknown key 'twist'"));
  EXPECT_EQ(run("-b faulty:f16-exp" + fork).status, 1);
}

TEST_F(CaseFiles, EveryReportNamesThemAndReportKeepsTheStatus) {
  for (const int status : {2, 0}) {
    EXPECT_EQ(
        run("-b cpu --report r.jsonl" + fork + (status == 0 ? "--skip-unreadable" : "")).status,
        status);
    EXPECT_EQ(
        run("report r.jsonl --report r.txt --report r.xml --report r.md --report r.html").status,
        status);
    for (const char* name : {"r.txt", "r.xml", "r.md", "r.html"})
      EXPECT_THAT(read(name), HasSubstr("fork.log:2")) << name;
    pugi::xml_document junit;
    ASSERT_TRUE(junit.load_file(path("r.xml").c_str()));
    EXPECT_EQ(junit.child("testsuites").attribute("errors").as_int(), status == 0 ? 0 : 2);
  }
}

TEST_F(CaseFiles, SkippingForgivesNeitherAWholeFileNorAnArgument) {
  write("bad.log", "FORK_OP(type=f32)\n");
  EXPECT_EQ(run("-b cpu --skip-unreadable --cases bad.log").status, 2);
  EXPECT_EQ(run("-b cpu --skip-unreadable --cases bad.log" + fork).status, 2);
  const Ran ran = run("-b cpu --skip-unreadable --case 'MUL_MAT(twist=4)'" + fork);
  EXPECT_EQ(ran.status, 2);
  EXPECT_EQ(ran.out, "");
}

TEST_F(CaseFiles, ShardsNameEachOnce) {
  for (const std::string command : {"test", "sweep --samples 4"}) {
    shell("for i in 1 2; do test-ops " + command + " -b cpu" + fork +
          "--shard $i/2 --report $i.jsonl; done");
    const Ran merged = jsonl("report 2.jsonl 1.jsonl");
    EXPECT_EQ(merged.status, 2) << merged.error;
    EXPECT_EQ(merged.records("unreadable").size(), 2U);
    EXPECT_EQ(merged.records().size(), 6U);
  }
}

TEST_F(CaseFiles, BadRowsCostNoOtherRowAndFillNoScreen) {
  std::string table = "\"backend_name\",\"op_name\",\"op_params\"\n\"CPU\",\"ARGMAX\",\"ne=[1,\n";
  for (int i = 1; i <= 300; ++i) {
    for (const char* op : {"SOFT_MAX", "FORK_OP", "ROPE"})
      table += fmt::format("\"CPU\",\"{}\",\"type=f32,ne=[{},1,1,1]\"\n", op, i);
  }
  write("support.csv", table);
  const Ran listed = run("list --cases support.csv");
  EXPECT_EQ(listed.status, 2);
  EXPECT_EQ(std::ranges::count(listed.out, '\n'), 300);
  EXPECT_THAT(listed.error, testing::AllOf(HasSubstr("FORK_OP (300)"), HasSubstr("support.csv:2"),
                                           HasSubstr("and 299 more")));
  EXPECT_LT(std::ranges::count(listed.error, '\n'), 10);
  expect_pass("list --cases support.csv -o SOFT_MAX");
}

TEST_F(CaseFiles, ZeroBytesCostNoCase) {
  EXPECT_EQ(shell("echo 'ARGMAX()' | iconv -t UTF-16 | test-ops list --cases -").out,
            run("list --case 'ARGMAX()'").out);
  shell("gzip fork.log");
  expect_refusal("-b cpu --cases fork.log.gz" + small_case, "is not text");
}

TEST_F(CaseFiles, TheSlurmRecipeIsAScript) {
  EXPECT_EQ(shell("grep -B1 '^#SBATCH' '" SOURCE_DIR "/docs/ci.md' | head -n 1").out,
            "#!/bin/sh\n");
}

}  // namespace test_ops
