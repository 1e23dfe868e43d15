// Backends that leak, lose their device, exit, fork or change the state of the process.

#include <csignal>

#include "tests/harness/unruly.hpp"

namespace test_ops {

class Unruly : public UnrulyTest {
 protected:
  void expect_failures_of_row_33(const Ran& ran, size_t count, const std::string& kind) const {
    EXPECT_EQ(ran.status, 1) << ran.error;
    EXPECT_EQ(ran.first("summary")["passed"], 36 - count);
    EXPECT_EQ(failures(ran).size(), count);
    for (const Record& failure : failures(ran)) {
      EXPECT_EQ(failure["case"], row(33));
      EXPECT_EQ(failure["kind"], kind);
    }
  }

  void expect_no_daemon() const {
    EXPECT_NE(read("daemons"), "");
    EXPECT_EQ(shell("for p in $(cat daemons); do kill $p 2>&- && echo $p; done; rm daemons").out,
              "");
  }
};

TEST_F(Unruly, ALeakIsRedAndTheRunGoesOn) {
  for (const char* jobs : {"-j 1", "-j 4"}) {
    const Ran ran = unruly("device,leaks", jobs);
    EXPECT_EQ(ran.status, 1);
    EXPECT_EQ(ran.first("summary")["skipped"], 0);
    EXPECT_GE(ran.first("summary")["passed"], 30);
    ASSERT_FALSE(failures(ran).empty());
    for (const Record& failure : failures(ran)) EXPECT_EQ(failure["kind"], "leak");
  }
}

TEST_F(Unruly, ADeviceRunsOnlyAShareOfTheCasesOfAListedCrash) {
  std::string cases;
  for (int rows = 4; rows < 100; ++rows) cases += fmt::format("SOFT_MAX(ne=[33,{},1,1])\n", rows);
  write("rows.txt", cases + row(34));
  const auto with_entry = [&](const std::string& condition, const std::string& mode) {
    write("known.toml",
          "[[known]]\nbackend = 'plugin*'\ncase = '*'\nkind = 'crash'\nreason = 'it dies'\n" +
              condition);
    return unruly(mode, "-j 2 --seed 1 --known known.toml").first("summary");
  };
  const Record listed = with_entry("when = 'ne[0] == 33'", "device,aborts");
  EXPECT_EQ(listed["exit"], 0);
  EXPECT_EQ(listed["passed"], 3);
  EXPECT_GT(listed["known"], 4);
  EXPECT_GT(listed["skipped"], 240);

  EXPECT_EQ(with_entry("when = 'ne[0] == 33'", "device")["skipped"], 0);
  EXPECT_EQ(with_entry("when = 'ne[0] == 33'", "aborts")["skipped"], 0);
  // Each case that may pass runs, so only the later samples of the 96 that die are skipped.
  EXPECT_EQ(with_entry("sometimes = true", "device,aborts")["known"], 96);
  // A crash that the entry does not cover always runs.
  EXPECT_EQ(with_entry("when = 'ne[0] == 33 && ne[1] < 98'", "device,aborts")["failed"], 6);
}

TEST_F(Unruly, ALeakIsRedInEveryCommand) {
  for (const char* command :
       {"sweep --samples 8", "perf", "shrink", "calibrate",
        "fuzz --max-failures 1 -p 'mask=0.*sinks=0|sinks=0.*mask=0'", "--no-isolate"}) {
    const Ran ran = unruly("device,leaks", command);
    EXPECT_EQ(ran.status, 1) << command;
    EXPECT_THAT(ran.out, HasSubstr(R"("kind":"leak")")) << command;
  }
}

TEST_F(Unruly, TooLittleMemoryIsNoLeak) {
  const Ran small = unruly("device,small", "-j 4 --case 'SOFT_MAX(ne=[999,99,1,1])'");
  EXPECT_EQ(small.status, 0);
  EXPECT_EQ(small.first("summary")["skipped"], 3);
  const Ran crowded = unruly("device,one-at-a-time", "-j 4 --samples 20");
  EXPECT_EQ(crowded.status, 0);
  EXPECT_EQ(crowded.first("summary")["passed"], 720);
}

TEST_F(Unruly, ALostDeviceFailsOnlyTheCaseThatLostIt) {
  expect_failures_of_row_33(unruly("sticky"), 3, "error");
  expect_failures_of_row_33(unruly("sticky", "-j 3"), 3, "error");
  expect_failures_of_row_33(unruly("device,sticky", "-j 4"), 3, "error");
  for (const Record& sweep : unruly("device,sticky", "sweep -j 4 --samples 9").records("sweep"))
    EXPECT_EQ(sweep["failures"], sweep["case"] == row(33) ? 9 : 0);
}

TEST_F(Unruly, AnErrorThatAFreshWorkerDoesNotRepeatBelongsToTheCaseBefore) {
  const Ran ran = unruly("silent-loss");
  expect_failures_of_row_33(ran, 1, "error");
  const Record failure = failures(ran).at(0);
  EXPECT_EQ(failure["next_case"], row(34));
  EXPECT_EQ(shell("MODE=silent-loss " + failure["recheck"]["replay"].get<std::string>()).status, 1);
}

TEST_F(Unruly, AnExitWithoutIsolationIsRed) {
  for (const char* mode : {"plain-exit", "quick-exit", "exit-at-load"}) {
    const Ran ran = unruly(mode, "--no-isolate");
    EXPECT_EQ(ran.status, 1) << mode;
    EXPECT_THAT(ran.error, HasSubstr("the backend exited mid-run")) << mode;
  }
  EXPECT_EQ(unruly("wrong,exit-at-unload", "--no-isolate").status, 1);
}

TEST_F(Unruly, ACrashWithoutIsolationEndsTheProgramByItsSignal) {
  const Ran ran = shell("ulimit -c 0; " + line("aborts", "--no-isolate") + "; exit $?");
  EXPECT_EQ(ran.status, 128 + SIGABRT);
  EXPECT_EQ(ran.records("result").size(), 9U);
}

TEST_F(Unruly, AChildOfTheBackendKeepsItsExitStatus) {
  EXPECT_EQ(unruly("child-exits", "--no-isolate").status, 0);
}

TEST_F(Unruly, EachKindOfExitIsACrashInAWorker) {
  for (const char* mode : {"plain-exit", "raw-exit", "quick-exit"})
    expect_failures_of_row_33(unruly(mode), 3, "crash");
}

TEST_F(Unruly, AFloatingPointModeStaysInTheBackend) {
  const std::string arguments = "-j 1 --seed 1 --data uniform,hard,extreme";
  const auto usual = unruly("none", arguments).records("result");
  for (const char* mode : {"float-mode", "rounds-later"}) {
    for (const char* isolation : {"", " --no-isolate"}) {
      const auto results = unruly(mode, arguments + isolation).records("result");
      ASSERT_EQ(results.size(), usual.size());
      for (size_t i = 0; i < results.size(); ++i) {
        for (const char* key : {"status", "inputs", "threshold"})
          EXPECT_EQ(results[i][key], usual[i][key]) << mode << isolation;
      }
    }
  }
}

TEST_F(Unruly, AKernelThatForksLeavesNoProcess) {
  expect_failures_of_row_33(unruly("daemon,aborts", "-j 2 --timeout 30"), 3, "crash");
  expect_no_daemon();
  for (const char* arguments : {"-j 2", "--no-isolate"}) {
    EXPECT_EQ(unruly("daemon", arguments).status, 0);
    expect_no_daemon();
  }
}

TEST_F(Unruly, MisuseOfTheWorkersSocketIsACrash) {
  expect_failures_of_row_33(unruly("scribbles"), 3, "crash");
  expect_failures_of_row_33(unruly("closes"), 3, "crash");
}

TEST_F(Unruly, EachStopSignalLeavesWholeReportsAndNoProcess) {
  for (const auto& [signals, arguments, status] :
       {std::tuple("HUP", "", 129), {"QUIT", "", 131}, {"TERM", "--no-isolate", 143}}) {
    const Ran ran = shell(
        fmt::format("set -m; {} & until [ -s daemons ]; do sleep 0.02; done; kill -{} $!; wait $!",
                    line("daemon,hangs", arguments), signals));
    EXPECT_EQ(ran.status, status);
    EXPECT_EQ(ran.first("summary")["stopped"], "interrupted");
    expect_no_daemon();
  }
  const Ran ignored =
      shell("trap '' HUP; " + line("daemon,hangs", "") +
            " & until [ -s daemons ]; do sleep 0.02; done; kill -HUP $!; kill $!; wait $!");
  EXPECT_EQ(ignored.status, 143);
  EXPECT_EQ(unruly("default-signals").status, 0);
}

TEST_F(Unruly, TooLittleAddressSpaceEndsTheRunWithAMessage) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan cannot start under ulimit -v";
#endif
  for (const char* isolation : {"", " --no-isolate"}) {
    const Ran ran =
        shell("ulimit -v 150000; timeout -s KILL 60 test-ops -b cpu" + small_case + isolation);
    EXPECT_EQ(ran.status, 3);
    EXPECT_THAT(ran.error, HasSubstr("ulimit -v"));
  }
}

TEST_F(Unruly, CalibrateDoesNotRetryAFailureIntoAPass) {
  EXPECT_EQ(unruly("none WRONG_CALL=30", "calibrate -j 1 --samples 1").status, 1);
}

TEST_F(Unruly, ResultsAndSweepsSayHowLongTheyTook) {
  EXPECT_GT(unruly("none").first("result")["seconds"], 0);
  EXPECT_GT(unruly("none", "sweep --samples 3").first("sweep")["seconds"], 0);
}

}  // namespace test_ops
