#include "harness/plan/race_cases.hpp"
#include "harness/workers/processes/output.hpp"
#include "ops/cases/case_text.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

using testing::Not;
using testing::UnorderedElementsAre;

TEST(RaceCases, AreTheSmallestOfEachArgumentAndThoseWithSeveralTiles) {
  RaceCases candidates;
  const auto ran = [&](const char* shape, const char* kernel, Status status = Status::pass) {
    candidates.note({0,
                     {parse_case(fmt::format("SOFT_MAX(ne=[{},1,1])", shape)), 0, {Draw{}}},
                     {{.status = status, .extra = {{"kernels", {kernel, "cublas"}}}}},
                     {}});
  };
  ran("2,2", "f<32,true>", Status::fail);
  ran("9,9", "f<32,true>");
  ran("8,2", "f<32,true>");
  ran("8,3", "f<32,false>");
  ran("64,2", "f<64,true>");
  ran("64,3", "f<64,false>");
  ran("5000,1", "f<64,true>");
  ran("64,400", "f<64,true>");
  ran("9000,400", "f<64,true>");
  const auto [cases, templates] =
      candidates.pick({"f<32,true>", "f<32,false>", "f<64,true>", "f<64,false>"});
  EXPECT_EQ(templates, 1);
  std::vector<std::string> texts;
  for (const Case& subject : cases) texts.push_back(case_text(subject));
  EXPECT_THAT(texts,
              UnorderedElementsAre(HasSubstr("[8,2,"), HasSubstr("[8,3,"), HasSubstr("[64,2,"),
                                   HasSubstr("[5000,1,"), HasSubstr("[64,400,")));
}

TEST(SanitizerFindings, LeaveOutRacesWithinCublasButNotItsWrongAddresses) {
  const auto findings_in = [](const std::string& text) {
    const int output = create_output_file();
    EXPECT_EQ(write(output, text.data(), text.size()), std::ssize(text));
    std::string findings = sanitizer_findings(output);
    close(output);
    return findings;
  };
  const auto race_in = [](const char* kernel) {
    return fmt::format(
        "========= Error: Race reported between Read access at {0}+0xaf0\n"
        "=========     and Write access at {0}+0x2800 [32 hazards]\n",
        kernel);
  };
  const std::string of_cublas = race_in("nvjet_sm90_hss_64x8_64x16_1x4_h_bz_TNT");
  EXPECT_EQ(findings_in(of_cublas), "");
  EXPECT_THAT(findings_in(of_cublas + race_in("soft_max")),
              testing::StartsWith("Error: Race reported between Read access at soft_max"));
  EXPECT_THAT(findings_in("========= Invalid __global__ read of size 4 bytes\n"
                          "=========     at nvjet_sm90_hss_64x8_64x16_1x4_h_bz_TNT+0xaf0\n"),
              HasSubstr("at nvjet_"));
}

class Racecheck : public ProgramTest {
 protected:
  Racecheck() { install_sanitizer("UNDER_SANITIZER=1 exec \"$@\""); }

  void install_sanitizer(const std::string& last_line) const {
    write("compute-sanitizer",
          "#!/bin/sh\nwhile [ \"${1#--}\" != \"$1\" ]; do shift 2; done\n" + last_line);
    shell("chmod +x compute-sanitizer");
  }

  Ran with_tools(const std::string& modes, const std::string& line) const {
    return shell(fmt::format(
        "MODE=launches,device,{} LD_LIBRARY_PATH='{}/tests/mock-cupti' PATH=$PWD:$PATH {}", modes,
        PROGRAM_DIR, line));
  }

  Ran run_suite(const std::string& modes, const std::string& options = "") const {
    return with_tools(modes, fmt::format("test-ops -b 'plugin:{}/tests/libunruly.so' --data exact "
                                         "-p 'ne=.(31|33|64),.*mask=0,sinks=0.*inplace=0' {}",
                                         PROGRAM_DIR, options));
  }
};

TEST_F(Racecheck, FailsARaceThatLeavesTheNumbersRight) {
  EXPECT_THAT(run_suite("").out, HasSubstr("cases of 2 kernel templates"));
  const Ran ran = run_suite("races", "--report run.jsonl --output jsonl");
  EXPECT_EQ(ran.status, 1);
  EXPECT_GT(ran.records("summary").at(0).at("racechecked").front(), 2);
  const std::vector<Record> results = ran.records("result");
  EXPECT_THAT(results.front().at("kernels").dump(), HasSubstr("soft_max<"));
  EXPECT_EQ(results.back()["kind"], "sanitizer");
  EXPECT_EQ(with_tools("races", results.back()["replay"]).status, 1);
  EXPECT_EQ(with_tools("races", "test-ops --rerun run.jsonl").status, 1);
  EXPECT_EQ(with_tools("", "test-ops --rerun run.jsonl").status, 0);
  EXPECT_EQ(run_suite("races", "--sanitize none").status, 0);
}

TEST_F(Racecheck, TheSummarySaysWhyItDidNotRun) {
  install_sanitizer("echo Device not supported; exit 1");
  const Ran ran = run_suite("races");
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.out, HasSubstr("racecheck did not run on plugin:"));
  EXPECT_THAT(ran.out, HasSubstr("Device not supported"));
  EXPECT_THAT(run_suite("races", "--suite quick").out, Not(HasSubstr("racecheck")));
}

}  // namespace
}  // namespace test_ops
