#include "harness/search/selftest.hpp"

#include "ops/cases/case_text.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

/// Gives sample I of any case the Ith outcome.
class ScriptedRunner final : public Runner {
 public:
  explicit ScriptedRunner(std::vector<Outcome> outcomes) : outcomes_(std::move(outcomes)) {}

  const BackendProfile& profile() const override { return profile_; }
  void run_tasks(const TaskSource& next, const TaskSink& sink) override {
    while (const std::optional<Task> task = next()) {
      FinishedTask finished{0, *task, {}, {}};
      for (const Draw& draw : task->draws) finished.outcomes.push_back(outcomes_.at(draw.index));
      if (!sink(finished)) return;
    }
  }

 private:
  std::vector<Outcome> outcomes_;
  BackendProfile profile_;
};

/// For a fault that should cause a mismatch, with one task for each outcome.
FaultSearch scripted_search(const std::vector<Outcome>& with_fault,
                            const std::vector<Outcome>& without) {
  std::vector<Task> tasks;
  for (uint64_t i = 0; i < with_fault.size(); ++i)
    tasks.push_back({parse_case("ARGMAX()"), 1, {{Profile::uniform, i}}});
  ScriptedRunner faulty(with_fault);
  ScriptedRunner correct(without);
  return search_for_fault({"mismatch"}, faulty, correct, tasks_from(tasks));
}

Outcome failed_by(const std::string& kind, Status status = Status::fail) {
  return {.status = status, .kind = kind};
}

}  // namespace

class Selftest : public ProgramTest {
 protected:
  /// "pass", or the kind of failure, for each sample.
  std::vector<std::string> verdicts(const std::string& fault, const std::string& subject,
                                    const std::string& options = "--data uniform") const {
    std::vector<std::string> found;
    const Ran ran = jsonl(
        fmt::format("-b faulty:{} --case '{}' --seed 1 --no-isolate {}", fault, subject, options));
    for (const Record& result : ran.records("result"))
      found.push_back(result.value("kind", result["status"].get<std::string>()));
    return found;
  }
};

TEST_F(Selftest, CountsOnlyTheDeclaredKindOfFailure) {
  const std::vector<Outcome> others = {failed_by("timeout", Status::timeout),
                                       failed_by("crash", Status::crash), failed_by("non-finite")};
  const FaultSearch missed = scripted_search(others, std::vector<Outcome>(3));
  EXPECT_FALSE(missed.caught);
  EXPECT_EQ(missed.discounted, 3);

  const FaultSearch found =
      scripted_search({others[0], {}, failed_by("mismatch"), {}}, std::vector<Outcome>(4));
  EXPECT_EQ(found.caught.value().draw.index, 2);
  EXPECT_EQ(found.cases, 3);
  EXPECT_EQ(found.discounted, 1);
}

TEST_F(Selftest, CountsOnlyASampleThatPassesWithoutTheFault) {
  const FaultSearch found =
      scripted_search(std::vector(3, failed_by("mismatch")),
                      {failed_by("mismatch"), {.status = Status::skipped}, {}});
  EXPECT_EQ(found.caught.value().draw.index, 2);
  EXPECT_EQ(found.discounted, 2);
}

TEST_F(Selftest, EveryFaultDeclaresRealKindsOfFailure) {
  for (const Fault& fault : planted_faults()) {
    EXPECT_THAT(fault.symptoms, Not(testing::IsEmpty())) << fault.name;
    EXPECT_THAT(fault.symptoms, testing::IsSubsetOf(failure_kinds())) << fault.name;
  }
}

TEST_F(Selftest, RangeFaultsAreRightUntilTheDataReachesThem) {
  const std::vector<std::array<std::string, 2>> faults = {
      {"sink-outside-maximum", "SOFT_MAX(ne=[99,10,4,1],sinks=1)"},
      {"masked-tile", "SOFT_MAX(ne=[99,10,4,1],mask=1)"},
      {"zero-block", "MUL_MAT(type_a=q4_0,m=4,n=8,k=256)"}};
  for (const auto& [fault, subject] : faults) {
    EXPECT_THAT(verdicts(fault, subject, "--data uniform,exact"),
                testing::ElementsAre("pass", "pass"))
        << fault;
    EXPECT_THAT(verdicts(fault, subject, "--data hard --samples 4"),
                testing::Contains("non-finite"))
        << fault;
  }
}

TEST_F(Selftest, TheRaceIsLostOnlyInSomeInterleavings) {
  const auto found = verdicts("race", "SOFT_MAX(ne=[99,2,1,1])", "--data uniform --samples 60");
  EXPECT_THAT(found, testing::Contains("pass"));
  EXPECT_THAT(found, testing::Contains("mismatch"));
}

TEST_F(Selftest, TheClassicMethodHasNoPoisonAndReadsNoInputBack) {
  // A fault, a case, and the verdict with poison and without.
  const std::vector<std::array<std::string, 4>> rows = {
      {"gap-times-zero", "MUL_MAT(m=4,n=2,k=7)", "unwritten", "pass"},
      {"output-times-zero", "MUL_MAT(type_a=bf16,m=4,n=9,k=32)", "unwritten", "pass"},
      {"scratch-in-input", "MUL_MAT(type_a=bf16,m=16,n=5,k=32)", "input-changed", "pass"},
      {"hand-over-gap", "MUL_MAT(type_a=q3_K,m=4,n=32,k=256)", "unwritten", "mismatch"},
      {"row-pair-store", "MUL_MAT(type_a=q4_0,m=3,n=2,k=32)", "stray-write", "stray-write"},
      {"race", "RMS_NORM(v=1,inplace=1)", "pass", "pass"}};
  const std::string options =
      "--data uniform --tolerances '" SOURCE_DIR "/tolerances/classic.toml'";
  for (const auto& [fault, subject, poisoned, plain] : rows) {
    EXPECT_THAT(verdicts(fault, subject, options), testing::ElementsAre(poisoned)) << fault;
    EXPECT_THAT(verdicts(fault + ",poison=0", subject, options), testing::ElementsAre(plain))
        << fault;
  }
}

TEST_F(Selftest, SaysWhichCasesTheClassicMethodGets) {
  EXPECT_EQ(classic_cases({}).origin, "imitation");
  EXPECT_THAT(classic_cases({}).notes, testing::ElementsAre(HasSubstr("an imitation")));

  write("peer.log",
        "  NO_SUCH_OP(type=f32): OK\n"
        "  NO_SUCH_OP(type=f16): OK\n"
        "  ROPE(type=bf16): OK\n"
        "  ARGMAX(no_such_key=1): OK\n"
        "  ARGMAX(type=f32,ne=[33,2,1,1]): OK\n"
        "  ARGMAX(type=f32,ne=[33,2,1,1]): OK\n");
  const ClassicCases listed = classic_cases({path("peer.log")});
  EXPECT_EQ(listed.origin, "file");
  ASSERT_EQ(listed.cases.size(), 1);
  EXPECT_EQ(case_text(listed.cases[0]), "ARGMAX(type=f32,ne=[33,2,1,1])");
  EXPECT_THAT(listed.notes,
              testing::ElementsAre(HasSubstr("1 distinct case from " + path("peer.log")),
                                   HasSubstr("2 of ops that test-ops lacks, and 1 of types"),
                                   HasSubstr("peer.log:4")));

  write("other.log", "NO_SUCH_OP(type=f32)\n");
  expect_refusal("selftest --cases other.log", "other.log holds no case");
}

}  // namespace test_ops
