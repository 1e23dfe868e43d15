// Devices of ggml's RPC server, on the loopback address.
#include "tests/rpc_server.hpp"

namespace test_ops {
namespace {

class Remote : public RpcTest {
 protected:
  const std::string rpc = fmt::format("test-ops {} --rpc 127.0.0.1:{} --seed 1 ", ggml, port);
  const std::string three_cases =
      "-b RPC0,like=CPU --case 'ADD()' --case 'SWIGLU()' --case 'MUL()' --output jsonl ";
};

using LongRemote = Remote;

TEST_F(LongRemote, TheQuickSuiteFindsOnlyTheKnownFaults) {
  const Record summary =
      beside_server("CPU", rpc + "-b RPC0,like=CPU --suite quick --output jsonl --known " SOURCE_DIR
                                 "/tolerances/known-ggml.toml")
          .first("summary");
  EXPECT_EQ(summary["exit"], 0) << summary;
  EXPECT_GT(summary["passed"], 3000);
  EXPECT_FALSE(summary.contains("lenient"));
}

TEST_F(Remote, AGraphIsCutBetweenItAndTheHost) {
  const std::string line =
      rpc +
      "-b CPU+RPC0,like=CPU --data uniform --output jsonl --case "
      "'GRAPH(x=f32[33,2],w=f16[33,33],a=mul_mat[w,x],b=swiglu[a,x],y=add[b,x])'";
  EXPECT_EQ(beside_server("CPU", line).status, 0);
  const Record failure = beside_server("CPU", line, with_fault("tail")).first("result");
  EXPECT_EQ(failure["schedule"], "with a cut from CPU to RPC0 before b");
}

TEST_F(Remote, AServerThatDiesCostsOneCase) {
  const Ran ran = beside_server("CPU", rpc + three_cases, with_fault("crash"));
  std::string statuses;
  for (const Record& result : ran.records("result"))
    statuses += result["status"].get<std::string>() + " ";
  EXPECT_EQ(statuses, "pass pass pass crash skipped skipped pass pass pass ");
  const Record crash = ran.records("result").at(3);
  EXPECT_THAT(crash["reason"], HasSubstr("lost its RPC server"));
  EXPECT_EQ(crash["recheck"]["stability"], "steady");
}

TEST_F(Remote, AServerThatStaysAwayEndsTheRunRed) {
  const Ran ran =
      beside_server("CPU", rpc + three_cases + "-j 1 --timeout 0.3", with_fault("crash"), 1);
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.first("summary")["crashed"], 1);
  EXPECT_THAT(ran.first("summary")["stopped"], HasSubstr("did not come back"));
}

TEST_F(Remote, AWrongKernelFailsAndItsLineReplays) {
  const Ran ran = beside_server("CPU", rpc + three_cases + "--data exact", with_fault("nan"));
  const std::string replay = ran.records("result").at(1)["replay"];
  EXPECT_EQ(beside_server("CPU", replay, with_fault("nan")).status, 1);
  EXPECT_EQ(beside_server("CPU", replay).status, 0);
}

TEST_F(Remote, TellsAnOpThatTheBackendLacksFromAFault) {
  const Ran ran = beside_server("BLAS", rpc +
                                            "--case 'ADD()' --case 'ADD(ne=[3,3,3,3])' --case "
                                            "'MUL_MAT(m=64,n=64,k=64)' --output jsonl");
  const Record summary = ran.first("summary");
  EXPECT_EQ(summary["exit"], 0);
  EXPECT_EQ(summary["unsupported"], 6);
  EXPECT_EQ(summary["passed"], 3);
  EXPECT_EQ(summary["support_guessed"], Json({"ggml:RPC0"}));
}

TEST_F(Remote, TheDevicesOfOneServerTakeTurns) {
  const Ran ran =
      beside_server("CPU,BLAS", rpc + "--case 'MUL_MAT(m=64,n=64,k=64)' --output jsonl");
  EXPECT_EQ(ran.first("run")["devices"][1]["backend"], "ggml:RPC1");
  EXPECT_EQ(ran.first("summary")["passed"], 6);
}

TEST_F(Remote, SaysWhatIsMissing) {
  const Ran ran = shell(rpc + small_case);
  EXPECT_EQ(ran.status, 3);
  EXPECT_THAT(ran.error, HasSubstr("no RPC server answers at 127.0.0.1:"));
  expect_refusal(ggml + "--rpc 127.0.0.1", "is not HOST:PORT");
  expect_refusal(ggml + "-b RPC0", "needs --rpc");
  expect_refusal("--rpc 127.0.0.1:1", "needs --ggml-dir");
  EXPECT_THAT(shell(rpc + "-b RPC0,like=Metl").error, HasSubstr("Metal"));
  EXPECT_THAT(shell(rpc + "-b CPU").error, HasSubstr("nothing would use --rpc"));
}

}  // namespace
}  // namespace test_ops
