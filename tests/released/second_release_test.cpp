// A test for each line of 2/README.md. tests/python/test_released.py has the last.

#include <set>

#include "tests/released/released.hpp"

namespace test_ops {

class SecondRelease : public ReleaseTest {
 protected:
  SecondRelease() : ReleaseTest(2) {}
};

TEST_F(SecondRelease, SeedsGiveTheSameInputs) {
  std::istringstream lines(read("digests.txt"));
  int count = 0;
  std::set<std::string> ops;
  for (std::string uniform, exact, hard, text; lines >> uniform >> exact >> hard >> text; ++count) {
    expect_digest(text, "uniform", uniform);
    expect_digest(text, "exact", exact);
    expect_digest(text, "hard", hard);
    ops.insert(text.substr(0, text.find('(')));
  }
  EXPECT_EQ(count, 1709);
  EXPECT_EQ(ops.size(), 132);
}

TEST_F(SecondRelease, ReportKeepsEveryField) {
  expect_report_to_keep("records.jsonl", "result", 21, 3);
}

TEST_F(SecondRelease, CompareTakesItsRecords) {
  expect_compare_to_see_a_mend("faulty:none");
}

TEST_F(SecondRelease, ItsRecordsServeAsABaseline) {
  const std::string faulty = "-b faulty:block-pairs --seed 1 --baseline records.jsonl ";
  expect_counts(jsonl(faulty + "--cases cases.txt"), 1, 21, 3);
  // Six of the seven cases that passed are gone.
  expect_counts(jsonl(faulty + "--case 'TOP_K(ne=[16,3,1,1],k=4)'"), 1, 3, 6);
}

TEST_F(SecondRelease, RerunRepeatsItsFailures) {
  expect_rerun_to_repeat_the_failures();
}

TEST_F(SecondRelease, ItsTolerancesReachTheSameOp) {
  const Ran ran = jsonl("-b faulty:none --cases cases.txt --tolerances tolerances.toml --seed 1");
  expect_counts(ran, 0, 24, 0);
  for (const Record& result : ran.records("result"))
    EXPECT_EQ(result["contract"] == "mine", result["op"] == "SILU") << result["case"];
}

TEST_F(SecondRelease, ItsPluginPasses) {
  expect_its_plugin_to_pass();
}

/// These only read the files, so they use them where they lie.
template <typename Ggml>
class SecondReleaseWith : public Ggml {
 protected:
  void expect_its_capture_to_pass() const {
    const Ran ran = this->jsonl(this->ggml + "-b CPU --capture '" + released_ + "gate.capture'");
    ASSERT_EQ(ran.status, 0) << ran.error;
    EXPECT_EQ(ran.first("summary")["passed"], 1);
  }

  void expect_excused(const std::string& subject, const std::string& reason) const {
    const std::string arguments =
        this->ggml + "-b CPU --seed 1 --data uniform --case '" + subject + "'";
    ASSERT_EQ(this->run(arguments).status, 1) << subject;
    const Ran ran = this->jsonl(arguments + " --known '" + released_ + "known.toml'");
    ASSERT_EQ(ran.status, 0) << subject << ran.error;
    EXPECT_FALSE(ran.first("run").contains("notes"));
    EXPECT_THAT(ran.first("result").value("known", ""), HasSubstr(reason));
  }

 private:
  const std::string released_ = SOURCE_DIR "/tests/released/2/";
};

using SecondReleaseWithGgml = SecondReleaseWith<GgmlTest>;
using SecondReleaseWithOldGgml = SecondReleaseWith<OldGgmlTest>;

TEST_F(SecondReleaseWithGgml, ItsCapturePasses) {
  expect_its_capture_to_pass();
}

TEST_F(SecondReleaseWithOldGgml, ItsCapturePasses) {
  expect_its_capture_to_pass();
}

TEST_F(SecondReleaseWithGgml, ItsKnownFileExcusesTheFaultsThatRemain) {
  expect_excused("COUNT_EQUAL(type=i32,ne=[4,5,2,1])", "splits rows wrongly");
}

TEST_F(SecondReleaseWithOldGgml, ItsKnownFileExcusesTheSameFaults) {
  expect_excused("COUNT_EQUAL(type=i32,ne=[4,5,2,1])", "splits rows wrongly");
  expect_excused("CONV_TRANSPOSE_2D(ne_input=[10,10,3,2])", "every batch but the first");
  expect_excused("RWKV_WKV7(head_size=4)", "runs past a shorter one");
}

}  // namespace test_ops
