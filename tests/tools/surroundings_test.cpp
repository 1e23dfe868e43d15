// Closed streams, full disks, signals and junk in the working directory.

#include <sys/resource.h>

#include <csignal>

#include "harness/samples/captures/capture.hpp"
#include "harness/version.hpp"
#include "tests/program.hpp"

namespace test_ops {

class Surroundings : public GgmlTest {
 protected:
  /// Under a limit of 1 KiB on files, which standard output escapes.
  Ran on_a_full_disk(const std::string& arguments) const {
    return shell("ulimit -f 1; test-ops " + arguments + " >/dev/null");
  }

  const std::string repro =
      "repro -b CPU --seed 1 --case 'COUNT_EQUAL(type=i32,ne=[4,5,2,1])'" + ggml;
};

using Streams = ProgramTest;
using Binaries = ProgramTest;

TEST_F(Streams, EveryCommandFailsOnAClosedOrFullOutput) {
  expect_pass("-b cpu --report r.jsonl" + small_case);
  std::vector<std::string> commands = {"--version",
                                       "--help",
                                       "--list-ops",
                                       "coverage",
                                       "backends -b cpu",
                                       "report r.jsonl",
                                       "compare r.jsonl r.jsonl"};
  for (const char* command : {"test", "list", "support", "sweep --samples 2", "shrink", "perf",
                              "calibrate", "fuzz --time 0.1"})
    commands.push_back(command + (" -b cpu" + small_case));
  for (const std::string& command : commands) {
    for (const char* redirection : {" >&-", " >/dev/full"})
      expect_refusal(command + redirection, "cannot write standard output");
  }
}

TEST_F(Streams, AClosedErrorStreamSpoilsNoReport) {
  expect_pass("-b cpu --seed 1 --seed 2 --output csv --report r.jsonl 2>&- <&-" + small_case);
  expect_pass("report r.jsonl");
}

TEST_F(Streams, CtrlCEndsTheWaitForInput) {
  for (const std::string command : {"-b cpu --bisect --cases", "report", "compare in", "--rerun"}) {
    // The pipe opens only once the program reads it, and by then its handlers are in place.
    const Ran ran = shell("rm -f in; mkfifo in; test-ops " + command +
                          " in & exec 3>in; kill -INT $!; wait $!");
    EXPECT_EQ(ran.status, 130) << command;
  }
}

TEST_F(Surroundings, ReproFailsOnAClosedOrFullOutput) {
  expect_refusal(repro + ">&-", "cannot write standard output");
  expect_refusal(repro + ">/dev/full", "cannot write standard output");
}

TEST_F(Surroundings, ReproEndsWith130OnCtrlCAndWritesNothing) {
  const Ran ran = shell(
      "test-ops repro -b CPU --case 'SOFT_MAX()' --samples 1000 --repeat 1000000" + ggml + R"(&
    until grep -qs . /proc/$!/task/*/children; do sleep 0.05; done
    kill -INT $!; wait $!)");
  EXPECT_EQ(ran.status, 130) << ran.error;
  EXPECT_FALSE(std::filesystem::exists(path("repro.c")));
}

TEST_F(Surroundings, AFailedWriteLeavesTheFileAsItWas) {
  const std::string before(1000, '#');
  for (const std::string& command :
       {repro + "--write", std::string("calibrate -b cpu --suite quick -o MUL_MAT --write"),
        std::string("fuzz -b faulty:f16-exp --case 'SOFT_MAX()' --max-failures 1 --append")}) {
    write("kept", before);
    const Ran ran = on_a_full_disk(command + " kept");
    EXPECT_EQ(ran.status, 2) << command;
    EXPECT_THAT(ran.error, HasSubstr("cannot write 'kept'"));
    EXPECT_EQ(read("kept"), before) << command;
  }
  EXPECT_EQ(on_a_full_disk("-b cpu --dump dump" + small_case).status, 2);
  EXPECT_EQ(shell("find . -name '.test-ops*' -o -name '*.npy' -size 1024c").out, "");
}

TEST_F(Surroundings, AReplacedFileKeepsItsLinkAndItsMode) {
  const Ran ran = shell("echo old >real.c; chmod 640 real.c; ln -s real.c link.c; test-ops " +
                        repro + "--write link.c >/dev/null && test -L link.c && stat -c %a real.c");
  EXPECT_EQ(ran.out, "640\n") << ran.error;
  EXPECT_THAT(read("real.c"), HasSubstr("int main("));
  expect_pass(repro + "--write /dev/null");
}

TEST_F(Surroundings, AReproducerBuildsWhateverItsFolderIsCalled) {
  const Ran ran = shell("from='" + library_folder + R"sh('; to=$'a,b\n#error c\\\n*/ d'
    mkdir -p "$to/lib"; cp -a "$from"/libggml* "$to/lib"; ln -s "$from/../include" "$to"
    GGML_NOTE=$'x\n#error y' test-ops repro -b CPU --seed 1 --ggml-dir "$to/lib" \
      --case 'COUNT_EQUAL(type=i32,ne=[4,5,2,1])' >bug.md
    eval "$(grep -m1 '^cc ' bug.md)")sh");
  EXPECT_EQ(ran.status, 1) << ran.error;
  EXPECT_THAT(ran.out, HasSubstr("the fault is there")) << ran.error;
}

TEST_F(Streams, AFailedWriteLeavesNoCapture) {
  const Capture capture = Capture::read(SOURCE_DIR "/tests/released/2/gate.capture");
  const auto write_past_the_limit = [&] {
    const rlimit limit{1024, 1024};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      capture.write(path("cut.capture"));
    } catch (const std::invalid_argument&) {
      std::_Exit(2);
    }
  };
  EXPECT_EXIT(write_past_the_limit(), testing::ExitedWithCode(2), "");
  EXPECT_TRUE(std::filesystem::is_empty(path("")));
}

TEST_F(Binaries, LoadNoLibraryFromTheWorkingDirectory) {
  for (const char* name : {"libz.so.1", "libstdc++.so.6", "libm.so.6"}) write(name, "junk");
  expect_pass("-b cpu" + small_case);
  const Ran ran = shell("ldd '" PROGRAM_DIR "'/{test-ops-tests,libtest-ops-*.so}");
  EXPECT_EQ(ran.status, 0) << ran.out << ran.error;
}

TEST_F(Binaries, GiveTheirVersionAndCommit) {
  const std::string text = run("--version").out;
  EXPECT_THAT(text,
              testing::MatchesRegex(R"(test-ops [0-9]+\.[0-9]+\.[0-9]+( \([0-9a-f]+(-dirty)?\))?)"
                                    "\n"));
  EXPECT_EQ(text, version_text() + "\n");
  const Record record = jsonl("list" + small_case).first("run");
  EXPECT_EQ(record["version"], program_version);
  EXPECT_EQ(record["commit"], program_commit);
}

}  // namespace test_ops
