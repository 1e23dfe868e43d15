#include "harness/findings/findings.hpp"

#include <fmt/format.h>

#include "backends/faulty/fault.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/suite.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/product/mul_mat.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

Record made_up_result(const Case& subject, bool fails, const char* data = "exact") {
  return {{"type", "result"},
          {"backend", "b"},
          {"case", case_text(subject)},
          {"data", data},
          {"status", fails ? "fail" : "pass"},
          {"kind", "mismatch"}};
}

/// The findings of a run over a grid of products, in which just these fail.
Json findings_where(const std::function<bool(const MulMat&)>& fails) {
  Findings findings;
  for (const char* type : {"f32", "f16", "q4_0", "q8_0", "q5_1", "q4_K"}) {
    for (const int64_t m : {1, 2, 7, 16, 33, 64}) {
      for (const int64_t n : {1, 2, 9}) {
        for (const int64_t k : {256, 4096, 4352}) {
          const MulMat op{type_named(type), {}, m, n, k};
          findings.add(made_up_result(op, fails(op)));
        }
      }
    }
  }
  return findings.entries();
}

TEST(Findings, NameWhatTheFailuresShareAndTheSmallestCase) {
  const Json found = findings_where(
      [](const MulMat& op) { return op.type_a.quantized() && op.n == 1 && op.m % 2 == 1; });
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0]["condition"], "type_a is quantized, m is odd and n = 1");
  EXPECT_EQ(found[0]["cases"], 36);
  EXPECT_EQ(found[0]["passing_cases"], 0);
  EXPECT_THAT(found[0]["example"]["case"], HasSubstr("m=1,n=1,k=256"));
  EXPECT_EQ(findings_where([](const MulMat& op) { return op.k > 4096; })[0]["condition"],
            "k > 4096");
}

TEST(Findings, NameAConditionOnTheKeysOfACaseThatWeCannotRead) {
  Findings findings;
  for (const char* type : {"f32", "f16", "bf16"}) {
    for (int length = 1; length < 20; ++length) {
      Record result = made_up_result({}, length % 2 == 1 && type == std::string("f16"));
      result["case"] = fmt::format("NEW_OP(type={},ne=[{},2,1,1])", type, length);
      findings.add(result);
    }
  }
  EXPECT_EQ(findings.entries()[0]["condition"], "type = f16 and ne[0] is odd");
}

TEST(Findings, NameNoConditionForChance) {
  Stream stream(1, 0, 0);
  for (int round = 0; round < 5; ++round)
    EXPECT_EQ(
        findings_where([&](const MulMat& /*op*/) { return stream.one_in(8); })[0]["condition"], "");
}

TEST(Findings, KeepTwoOpsApartAndPutAGraphWithItsNode) {
  Findings findings;
  for (const char* text : {"STEP()", "ROUND()", "GRAPH(x=f32[4],a=step[x],y=neg[a])",
                           "GRAPH(x=f32[4],a=abs[x],y=neg[a])"})
    findings.add(made_up_result(parse_case(text), true));
  const Json found = findings.entries();
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0]["also_fails"], Json({{"GRAPH", 1}}));
  EXPECT_THAT(found[2]["example"]["case"], HasSubstr("abs"));
}

TEST(Findings, JoinManyWaysToDieOnlyUnderOneCondition) {
  const auto findings_if = [](const std::function<bool(int64_t)>& dies) {
    Findings findings;
    for (int64_t m = 1; m <= 80; ++m) {
      Record result = made_up_result(MulMat{.m = m}, false);
      if (dies(m))
        result.update({{"status", "crash"},
                       {"kind", "crash"},
                       {"backend_output", std::string(1 + m % 5, 'x')}});
      findings.add(result);
    }
    return findings.entries();
  };
  const Json joined = findings_if([](int64_t m) { return m % 2 == 1; });
  ASSERT_EQ(joined.size(), 1);
  EXPECT_EQ(joined[0]["condition"], "m is odd");
  EXPECT_EQ(joined[0]["samples"], 40);
  EXPECT_EQ(findings_if([](int64_t m) { return m % 7 == 1; }).size(), 5);
}

TEST(Findings, TakeACorruptHeapForTheStrayWriteThatCausedIt) {
  Findings findings;
  int64_t m = 0;
  findings.add(made_up_result(MulMat{.m = ++m}, true));
  for (const char* said : {"double free or corruption (!prev)", "corrupted size vs. prev_size",
                           "free(): invalid next size (normal)", "malloc(): invalid size"}) {
    Record result = made_up_result(MulMat{.m = ++m}, false);
    result.update({{"status", "crash"}, {"kind", "crash"}, {"backend_output", said}});
    findings.add(result);
    findings.add(made_up_result(MulMat{.m = ++m}, false));
  }
  EXPECT_EQ(findings.entries().size(), 1);
}

TEST(Findings, LeaveOutWhatOnlyTheSmallestCaseShows) {
  Findings findings;
  for (const int64_t m : {2, 64, 65}) {
    Record result = made_up_result(MulMat{.m = m}, true);
    result.update({{"reason", "wrong"}, {"explained_by", m == 2 ? "tf32" : "f16-output"}});
    if (m == 2) {
      result.update({{"reason", "wrong, all in one row (m=1), in output 1"},
                     {"hints", {"in one row"}},
                     {"pattern", ", all in one row (m=1)"}});
    }
    findings.add(result);
  }
  const Json found = findings.entries().at(0);
  EXPECT_EQ(found["example"]["reason"], "wrong, in output 1");
  EXPECT_FALSE(found["example"].contains("explained_by"));
  EXPECT_EQ(found["explained_by"], "f16-output");
}

/// Runs the default suite on planted faults, and holds each printed condition against the trigger.
class LongFindings : public ProgramTest {
 protected:
  struct Score {
    size_t findings = 0;
    int64_t lines = 0;
    /// Of the cases that meet a condition or that the fault strikes, the share that do both.
    double agreement = 0;
    /// Of those that meet a condition, the share that the fault strikes.
    double precision = 0;
  };

  Score score(const Fault& fault) const {
    static const std::vector<Case> suite = suite_cases({SuiteSize::standard, Codecs().types()});
    std::set<std::string_view> ops;
    for (Case subject : suite) {
      subject.gradient = fault.kind == "gradient";
      if (!ops.contains(op_name(subject)) && is_valid(subject) &&
          fault.strikes(CaseShapes(subject)))
        ops.insert(op_name(subject));
    }
    const Ran ran = shell(fmt::format(
        "test-ops {} -b faulty:{} -o {} --seed 1 --timeout 3 --report r.txt --output jsonl",
        fault.kind == "gradient" ? "grad" : "", fault.name, fmt::join(ops, ",")));
    Findings findings;
    std::set<std::string> judged;
    for (const Record& result : ran.records("result")) {
      findings.add(result);
      if (result["status"] != "unsupported") judged.insert(result["case"].get<std::string>());
    }
    const std::vector<Finding> found = findings.all();
    double both = 0;
    double meeting = 0;
    double struck = 0;
    for (const std::string& text : judged) {
      const Case subject = parse_case(text);
      std::vector<Case> parts = {subject};
      if (const auto* graph = subject.get<GraphCase>())
        std::ranges::copy(graph->node_cases(), std::back_inserter(parts));
      const bool meets = std::ranges::any_of(found, [&](const Finding& one) {
        return std::ranges::count(one.holders, text) > 0 ||
               std::ranges::any_of(parts, [&](const Case& part) {
                 return one.ops.contains(std::string(op_name(part))) &&
                        one.condition.holds(features_of(part));
               });
      });
      const bool strikes = fault.strikes(CaseShapes(subject));
      both += meets && strikes ? 1 : 0;
      meeting += meets ? 1 : 0;
      struck += strikes ? 1 : 0;
    }
    const std::string text = read("r.txt");
    const Score result{found.size(), std::ranges::count(text, '\n'),
                       both / (meeting + struck - both), both / meeting};
    fmt::print("== {}: {}\n{}score: {} findings, {} lines, agreement {:.2f}, precision {:.2f}\n",
               fault.name, fault.description, text, result.findings, result.lines, result.agreement,
               result.precision);
    EXPECT_THAT(result.findings, testing::AllOf(testing::Ge(1), testing::Le(3))) << fault.name;
    EXPECT_LE(result.lines, 60) << fault.name;
    return result;
  }
};

TEST_F(LongFindings, GiveTheTriggersOfPlantedFaults) {
  const std::set<std::string_view> names = {"reread-in-place", "dense-output-in-place",
                                            "peak-in-last-lane", "bias-before-scale"};
  size_t scored = 0;
  for (const Fault& fault : planted_faults()) {
    if (!names.contains(fault.name)) continue;
    EXPECT_GT(score(fault).agreement, 0.95) << fault.name;
    ++scored;
  }
  EXPECT_EQ(scored, names.size());
}

TEST_F(LongFindings, StandForTheManyFailuresOfAShortRun) {
  const std::string arguments = "-b faulty:swapped-position-biases -o ADD_REL_POS --seed 1";
  const std::string grouped = run(arguments).out;
  EXPECT_THAT(grouped, HasSubstr("Finding 1 of 1"));
  EXPECT_LE(std::ranges::count(grouped, '\n'), 60);
  EXPECT_GT(std::ranges::count(run(arguments + " -v").out, '\n'), 60);
}

TEST_F(LongFindings, DoNotCallAWrongTieRounding) {
  for (const char* fault : {"ties-to-even -o ROUND", "step-at-zero -o STEP"}) {
    const Ran ran = run(fmt::format("--seed 1 -b faulty:{}", fault));
    EXPECT_EQ(ran.status, 1);
    EXPECT_THAT(ran.out, testing::Not(HasSubstr("looser")));
  }
}

// It takes too long for CI. docs/evidence.md has its figures.
TEST_F(LongFindings, DISABLED_AreShortForEveryPlantedFault) {
  for (const Fault& fault : planted_faults()) score(fault);
}

}  // namespace
}  // namespace test_ops
