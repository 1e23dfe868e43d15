#include "tests/program.hpp"

namespace test_ops {

using CommandLine = ProgramTest;

TEST_F(CommandLine, TheQuickSuitePassesOnTheHost) {
  expect_pass("-b cpu --suite quick");
}

TEST_F(CommandLine, BadInputNamesItsCause) {
  write("log.txt", "MUL_MAT(m=1)\nFORK_OP(type=f32)\nSOFT_MAX(ne=[1,2");
  write("broken.toml", "version = 1\n[[rules]\n");
  write("typo.toml", "[[rules]]\ncontract = 'f16-sum'\n");
  write("inner.toml", "[[rules]]\nwhere = { n_mats = 8 }\nthreshold = 0\n");
  write("newer.toml", "version = 2\n");
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"-o MULMAT", "did you mean 'MUL_MAT'?"},
      {"--case 'MUL_MAT(type_a=q4K)'", "did you mean 'q4_K'?"},
      {"--case 'MUL_MAT(typea=f16)'", "did you mean 'type_a'?"},
      {"--case 'MUL_MAT(type_a=q4_0,k=33)'", "not a multiple of q4_0's block of 32"},
      {"--case 'MUL_MAT(m=0)'", "m must be at least 1"},
      {"--case 'MUL_MAT(m=9223372036854775807)'", "overflow"},
      {"--case 'MUL_MAT(m=1000000,n=1000000)'", "memory limit of 1024 GiB"},
      {"--case 'COUNT_EQUAL(ne=[2,2,2,2])'", "use type=i32"},
      {"--case 'ARGMAX(ne=[2,2,2,1])'", "2-D"},
      {"--case 'MUL_MAT_ID(n_mats=2,n_used=3)'", "n_used=3 must be from 1 to n_mats=2"},
      {"--case 'MUL_MAT_VEC_FUSION(n_mats=-4)'", "n_mats must be from 1"},
      {"--tolerances inner.toml", "'n_mats'"},
      {"--case 'ROPE(n_dims=12)'", "within the row"},
      {"--case 'FLASH_ATTN_EXT(mask=0,max_bias=8)'", "needs mask=1"},
      {"-b cdua", "did you mean 'cuda'?"},
      {"-b cuda,smcount=3", "did you mean 'sm-count'?"},
      {"-b cuda,devices=0/0,split=0/0", "a share above zero"},
      {"-b cuda:99 -b faulty:rase", "did you mean 'race'?"},
      {"-b plugin:./none.so", "no plugin at"},
      {"-p '('", "not a valid regex"},
      {"--tolerances broken.toml", "broken.toml:2"},
      {"--tolerances typo.toml", "did you mean 'f16-sums'?"},
      {"--tolerances newer.toml", "needs a newer test-ops"},
      {"--seed -1", "seed '-1'"},
      {"--samples 0", "out of range"},
      {"--threshold nan", "not a finite number"},
      {"--shard 1/2", "needs --seed"},
      {"--shard 0/2 --seed 1", "counts from 1"},
      {"--cases log.txt", "log.txt:2"},
      {"--cases log.txt -o MUL_MAT,SOFT_MAX", "log.txt:3"},
      {"--report no/such/r.xml", "cannot write"},
      {"--cases log.txt -o MUL_MAT --report ./log.txt", "would overwrite"},
      {"--sed 1", "did you mean '--seed'?"},
      {"swep", "did you mean 'sweep'?"},
      {"grad --data hard", "uniform data"}};
  for (const auto& [arguments, message] : refusals) expect_refusal(arguments, message);
  expect_pass("-b cpu --cases log.txt -o MUL_MAT");
}

TEST_F(CommandLine, BadInputLeavesAnOldReportAlone) {
  write("r.jsonl", "kept");
  expect_refusal("-b cpu --report r.jsonl --case 'MUL_MAT(m=x)'", "not a whole number");
  EXPECT_EQ(read("r.jsonl"), "kept");
}

TEST_F(CommandLine, TestingNothingIsNeverGreen) {
  EXPECT_EQ(run("-b cpu --suite quick -p nothing").status, 3);
  EXPECT_EQ(run("-b cpu --case 'MUL_MAT(type_a=iq1_s,k=256)'").status, 3);
  EXPECT_EQ(run("-b cpu -b cuda:99" + small_case).status, 3);
  EXPECT_EQ(run("-b cuda:99 --bisect" + small_case).status, 125);
  const Ran fallback = shell("CUDA_VISIBLE_DEVICES= test-ops -b auto" + small_case);
  EXPECT_EQ(fallback.status, 0);
  EXPECT_THAT(fallback.out, HasSubstr("auto chose cpu"));
}

TEST_F(CommandLine, SelectsAsThePeerDoes) {
  EXPECT_EQ(
      run("list -o 'MUL_MAT(m=3,bs=[2,1]),MUL_MAT(bs=[2,1],m=3),SOFT_MAX()' -p 'nr=.1,1.'").out,
      "MUL_MAT(type_a=f32,type_b=f32,m=3,n=32,k=32,bs=[2,1])\n");
  EXPECT_EQ(shell("echo 'COUNT_EQUAL()' | test-ops list --cases -").out,
            "COUNT_EQUAL(type=f32,ne=[4,500,1,1])\n");
  EXPECT_THAT(run("--list-ops").out, HasSubstr("SOFT_MAX\n"));
  EXPECT_EQ(jsonl("support -b cpu --case 'SOFT_MAX(type=f16)'").first("support")["supported"],
            false);
}

TEST_F(CommandLine, ASampleDependsOnNeitherJobsNorCompany) {
  const Record alone =
      jsonl("-b cpu --seed 7 -j 1 --no-isolate --data hard --sample 1" + small_case)
          .first("result");
  EXPECT_EQ(jsonl("-b cpu --seed 0x7 -j 3 --samples 2 --case 'SOFT_MAX()'" + small_case)
                .records("result")
                .back()["inputs"],
            alone["inputs"]);
}

TEST_F(CommandLine, PerfCountsOnlyTheExpertsInUse) {
  EXPECT_EQ(jsonl("perf -b cpu --dependent --case 'ARGMAX()'").first("perf")["launches"],
            "dependent");
  EXPECT_EQ(jsonl("perf -b cpu --case 'MUL_MAT_ID(n_mats=100,n_used=1,m=2,n=1,k=3)'")
                .first("perf")["bytes"],
            4 * (2 * 3 + 3 + 1 + 2));
}

TEST_F(CommandLine, PerfTimesOnlyWhatPassed) {
  const auto timings =
      jsonl("perf -b faulty:f16-exp --case 'SOFT_MAX()'" + small_case).records("perf");
  ASSERT_EQ(timings.size(), 1U);
  EXPECT_EQ(timings[0]["op"], "MUL_MAT");
}

}  // namespace test_ops
