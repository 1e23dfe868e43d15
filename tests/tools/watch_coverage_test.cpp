// What a default `watch` must find, with the faults of wrong_graphs.c.
#include "tests/tools/watch.hpp"

namespace test_ops {
namespace {

class WatchFinds : public Watch {
 protected:
  static std::string spoiled(const std::string& variables) {
    return fmt::format("{} LD_PRELOAD='{}/tests/libwrong-graphs.so' ", variables, PROGRAM_DIR);
  }

  /// The fault goes into the program alone.
  Ran watch_spoiled(const std::string& variables, const std::string& program,
                    const std::string& options = "--seed 1") const {
    return watch(options, fmt::format("sh -c \"{} LD_PRELOAD=\\$LD_PRELOAD:'{}/tests/"
                                      "libwrong-graphs.so' {}\"",
                                      variables, PROGRAM_DIR, program));
  }

  /// The first failure, which must be in the only node that fails.
  static Record expect_only(const std::string& node, const Ran& ran) {
    EXPECT_EQ(ran.status, 1) << ran.error;
    for (const Record& result : ran.records("result")) {
      if (result["status"] == "fail") {
        EXPECT_EQ(result["node"], node) << result;
      }
    }
    EXPECT_THAT(ran.error, HasSubstr("Wrong: first the"));
    EXPECT_THAT(ran.error, Not(HasSubstr("The computation is right")));
    return first_failure(ran);
  }

  static void expect_right(const Ran& ran) {
    EXPECT_EQ(ran.status, 0) << ran.error;
    EXPECT_THAT(ran.error, HasSubstr("The computation is right"));
  }

  /// All layers run on the server.
  Ran watch_remote(const std::string& server_variables,
                   const std::string& options = "--like CPU") const {
    Ran ran = beside_server(
        "CPU",
        fmt::format("test-ops watch {} --report w.jsonl -- {}", options,
                    completion(fmt::format("--rpc 127.0.0.1:{} -dev RPC0 -ngl 99 -n 16", port))),
        server_variables.empty() ? "" : spoiled(server_variables));
    ran.out = read("w.jsonl");
    return ran;
  }
};

TEST_F(WatchFinds, OneWrongLayerOfThirty) {
  write("m.gguf", TinyLlama{.layers = 30}.bytes());
  const Ran ran = watch_spoiled("SPOIL_NODE=ffn_swiglu-17 SPOIL_BY=0.01", completion());
  EXPECT_EQ(expect_only("ffn_swiglu-17", ran)["layer"], 17);
}

TEST_F(WatchFinds, OneWrongRowOfOneProduct) {
  write("m.gguf", TinyLlama{.layers = 1, .hidden = 20000}.bytes());
  for (const std::string prompt : {"-p a -n 1", "-p abcdefghijklmnopqrstuvwxyz -n 1"}) {
    const Ran ran = watch_spoiled("SPOIL_NODE=ffn_up-0 SPOIL_LANE=12345", completion(prompt));
    EXPECT_THAT(expect_only("ffn_up-0", ran)["outputs"].dump(), HasSubstr("[12345,")) << prompt;
  }
}

TEST_F(WatchFinds, EachExpertWhenItIsFirstUsed) {
  write("m.gguf", TinyLlama{.layers = 1, .hidden = 256, .experts = 8}.bytes());
  const std::string program = completion("-p a -n 64 --temp 5 --seed 1");
  expect_right(watch("", program));
  int64_t latest = 0;
  for (int expert = 0; expert < 8; ++expert) {
    const Ran ran = watch_spoiled(
        fmt::format("SPOIL_NODE=ffn_moe_up-0 SPOIL_LANE=123 SPOIL_EXPERT={}", expert), program);
    if (ran.error.find("the expert was used") == std::string::npos) continue;
    latest = std::max(latest, expect_only("ffn_moe_up-0", ran)["graph"].get<int64_t>());
  }
  EXPECT_GT(latest, 4);
}

TEST_F(WatchFinds, AFaultThatStartsLate) {
  const std::string program = completion("-n 300 -c 512");
  EXPECT_THAT(
      expect_only("Vcur-1", watch_spoiled("SPOIL_NODE=Vcur-1 SPOIL_FROM=200", program))["token"],
      testing::AllOf(testing::Ge(200), testing::Lt(232)));
}

TEST_F(WatchFinds, AFusedFaultThatNeedsSharedMemory) {
  const Ran ran = watch_spoiled("SPOIL_NODE=result_norm SPOIL_OVERLAP=1", completion());
  EXPECT_EQ(expect_only("result_norm", ran)["node_ops"], Json({"RMS_NORM", "MUL"}));
}

TEST_F(WatchFinds, AWrongFusionThatNobodyForesaw) {
  const std::string fused = "SPOIL_NODE=ffn_swiglu-1 SPOIL_AFTER=2 ";
  const Ran wrong = watch_spoiled(fused + "SPOIL_BY=0.01", completion());
  EXPECT_EQ(expect_only("ffn_swiglu-1", wrong)["node_ops"], Json({"MUL_MAT", "MUL_MAT", "SWIGLU"}));
  // One that only rounds in its own way is right, and the program gets its results.
  const std::string saving = completion("--prompt-cache-all --prompt-cache saved");
  shell(spoiled(fused + "SPOIL_BY=1e-8") + saving + " && mv saved unwatched");
  expect_right(watch_spoiled(fused + "SPOIL_BY=1e-8", saving));
  EXPECT_EQ(read("saved"), read("unwatched"));
}

TEST_F(WatchFinds, AResultThatAnotherNodeOverwrites) {
  const Ran ran = watch_spoiled("SPOIL_NODE=ffn_gate-1 SPOIL_SOURCE=1 SPOIL_BY=1e-7", completion());
  EXPECT_EQ(expect_only("ffn_norm-1", ran)["check"], "overwrite");
}

TEST_F(WatchFinds, AFaultOfOnlyTheWholeGraph) {
  const Ran ran = watch_spoiled("SPOIL_NODE=Vcur-1 SPOIL_RECORDED=1", completion());
  EXPECT_EQ(ran.status, 1) << ran.error;
  EXPECT_EQ(first_failure(ran)["check"], "whole_graph");
  EXPECT_THAT(first_failure(ran)["node"], HasSubstr("cache_v_l1"));
  // A difference that rounding could explain is not passed over in silence.
  const Ran slight =
      watch_spoiled("SPOIL_NODE=Vcur-1 SPOIL_RECORDED=1 SPOIL_BY=0.001", completion());
  EXPECT_THAT(slight.error, HasSubstr("That does not clear the backend"));
}

TEST_F(WatchFinds, NothingWrongWithRecurrentLayers) {
  write("m.gguf", tiny_mamba());
  const std::string saving = completion("-n 40 --prompt-cache-all --prompt-cache saved");
  shell(saving + " && mv saved unwatched");
  const Ran ran = watch("", saving);
  expect_right(ran);
  EXPECT_THAT(ran.out, HasSubstr("SSM_SCAN"));
  EXPECT_EQ(read("saved"), read("unwatched"));
}

TEST_F(WatchFinds, TheNodesAndCopiesOfARemoteDevice) {
  const Ran right = watch_remote("");
  expect_right(right);
  EXPECT_GT(right.first("watch")["checks"]["copy"], 10);
  const Record kernel = first_failure(watch_remote("SPOIL_NODE=Vcur-1"));
  EXPECT_EQ(kernel["node"], "Vcur-1");
  EXPECT_THAT(kernel["replay"], testing::AllOf(HasSubstr("RPC0,like=CPU"), HasSubstr("--rpc")));
}

TEST_F(WatchFinds, TheSourceOfANanInAGraphThatRanWhole) {
  const Ran ran = watch_remote("SPOIL_NODE=ffn_up-1 SPOIL_BY=nan SPOIL_FROM=20");
  EXPECT_THAT(ran.error, HasSubstr("which ran unjudged, and reached 'result_"));
  EXPECT_EQ(expect_only("ffn_swiglu-1", ran)["token"], 21);
}

TEST_F(WatchFinds, ASpoiledCopy) {
  const Ran ran = watch_remote("SPOIL_SET='RPC0[127.0.0.1:" + std::to_string(port) + "]#embd#0'");
  EXPECT_EQ(expect_only("embd", ran)["check"], "copy");
  const std::string weight = "blk.1.ffn_norm.weight";
  EXPECT_EQ(expect_only(weight, watch_remote("SPOIL_SET=" + weight))["check"], "copy");
  // An unknown backend may keep its weights in any layout, so the node meets those of the file.
  EXPECT_EQ(first_failure(watch_remote("SPOIL_SET=" + weight, ""))["node"], "ffn_norm-1");
}

TEST_F(WatchFinds, AVerdictForAServerThatIsStopped) {
  const auto stopped = [&](const std::string& fault) {
    return shell(fmt::format(R"(
      set -m; {}test-ops watch -- sh -c "{} && echo >ready && exec sleep 60" &
      until [ -e ready ]; do sleep 0.01; done
      rm ready; kill -INT $!; wait $!)",
                             with_fault(fault), completion()));
  };
  expect_right(stopped("none"));
  EXPECT_EQ(stopped("tail").status, 1);
}

TEST_F(WatchFinds, OneSignalForAServerWhoseWholeGroupIsStopped) {
  write("server", completion() + R"(
      trap 'echo >>signals' INT
      echo >ready
      until [ -e signals ]; do sleep 0.01; done
      sleep 0.3)");
  expect_right(shell(R"(
      setsid test-ops watch -- env --default-signal=INT bash server &
      until [ -e ready ]; do sleep 0.01; done
      kill -INT -$!; wait $!)"));
  EXPECT_EQ(shell("cat signals").out, "\n");
}

TEST_F(WatchFinds, NoWordOfItsOwnInTheProgramsText) {
  write("talk", "echo first; " + completion() + " >/dev/null 2>&1; sleep 0.2; echo last");
  const std::string both = shell(with_fault("tail") + "test-ops watch -v -- sh talk 2>&1").out;
  EXPECT_THAT(both, HasSubstr("first\nlast\n"));
  EXPECT_THAT(both, HasSubstr("FAIL"));
}

}  // namespace
}  // namespace test_ops
