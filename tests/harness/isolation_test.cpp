#include "tests/program.hpp"

namespace test_ops {

class Isolation : public ProgramTest {
 protected:
  /// The fault `mixed-deaths` strikes the odd lengths.
  void write_row_lengths(int count) const {
    std::string cases;
    for (int lanes = 1; lanes <= count; ++lanes)
      cases += fmt::format("SOFT_MAX(ne=[{},2,1,1])\n", lanes);
    write("cases.txt", cases);
  }

  const std::string hanging =
      "-b faulty:hang --case 'SOFT_MAX(ne=[4,1,1,1])' --case 'SOFT_MAX(ne=[1025,1,1,1])' --data "
      "uniform ";
};
using LongIsolation = Isolation;

TEST_F(LongIsolation, AHundredDeathsCostAHundredCases) {
  write_row_lengths(200);
  const std::string common = " --cases cases.txt --data uniform --seed 1 --timeout 1 -j 4";
  const auto healthy = jsonl("-b cpu" + common).records("result");
  const Ran ran = jsonl("-b faulty:mixed-deaths" + common);
  const auto results = ran.records("result");
  EXPECT_EQ(ran.status, 1);
  ASSERT_EQ(results.size(), 200U);
  for (size_t i = 0; i < results.size(); i += 2) {
    EXPECT_EQ(results[i]["status"], i / 2 % 6 == 5 ? "timeout" : "crash") << i;
    EXPECT_THAT(results[i]["backend_output"].get<std::string>(), HasSubstr("chatter"));
    for (const char* key : {"case", "status", "nmse", "inputs"})
      EXPECT_EQ(results[i + 1][key], healthy[i + 1][key]);
  }
}

TEST_F(Isolation, ABatchThatDiesIsPinnedToItsSamples) {
  const Record sweep =
      jsonl("sweep -b faulty:mixed-deaths --case 'SOFT_MAX(ne=[1,1,1,1])' --samples 5 -j 1")
          .first("sweep");
  EXPECT_EQ(sweep["counts"]["crash"], 5);
  EXPECT_EQ(sweep["failed"][1]["sample"], 1);
  EXPECT_THAT(sweep["failed"][1]["backend_output"].get<std::string>(), HasSubstr("ASSERT"));
}

TEST_F(Isolation, BoundsARunThatHangsOrKeepsFailing) {
  const Ran late = jsonl(hanging + "--deadline 2");
  EXPECT_EQ(late.status, 1);
  EXPECT_EQ(late.first("summary")["stopped"], "the deadline passed");
  EXPECT_EQ(jsonl("-b faulty:f16-exp -o SOFT_MAX --suite quick --max-failures 2")
                .first("summary")["failed"],
            2);
}

TEST_F(Isolation, ASignalLeavesWholeReportsAndNoWorker) {
  const Ran ran = shell("test-ops " + hanging + R"(--report r.jsonl --report r.xml >/dev/null &
    until grep -qs result r.jsonl; do sleep 0.05; done
    workers=$(cat /proc/$!/task/*/children); kill -TERM $!; wait $!; status=$?
    for worker in $workers; do kill -0 $worker && exit 99; done
    cat r.jsonl; exit $status)");
  EXPECT_EQ(ran.status, 143);
  EXPECT_EQ(ran.first("summary")["stopped"], "interrupted");
  EXPECT_THAT(read("r.xml"), HasSubstr("stopped early: interrupted"));
}

TEST_F(Isolation, AFullDiskIsAnErrorAndSparesTheOtherReports) {
  const Ran ran =
      shell("ln -s /dev/full full.jsonl; test-ops -b cpu --report full.jsonl --report r.xml" +
            small_case);
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.error, HasSubstr("No space left"));
  EXPECT_THAT(read("r.xml"), HasSubstr("</testsuites>"));
}

TEST_F(Isolation, TellsSteadyFromRacyAndFromStateful) {
  const auto recheck_of = [&](const std::string& arguments) {
    for (const Record& result : jsonl(arguments + " --seed 1 -j 1").records("result")) {
      if (result.contains("recheck")) return result["recheck"];
    }
    return Json::object();
  };
  EXPECT_EQ(recheck_of("-b faulty:f16-exp --case 'SOFT_MAX()' --data uniform")["stability"],
            "steady");
  EXPECT_EQ(recheck_of("-b faulty:race --case 'SOFT_MAX(ne=[99,2,1,1])' --data uniform --repeat 60")
                ["stability"],
            "racy");
  for (const char* arguments :
       {"-b faulty:activations-cached --case 'MUL_MAT(type_a=q4_K,n=1,k=256)'",
        "-b faulty:scratch-not-cleared --case 'MUL_MAT(k=8)' --case 'MUL_MAT(k=7)'"}) {
    const Json recheck = recheck_of(arguments);
    ASSERT_EQ(recheck["stability"], "depends on earlier samples") << arguments;
    EXPECT_EQ(shell(recheck["replay"]).status, 1);
  }
}

TEST_F(Isolation, NamesEachKindOfMemoryFault) {
  const auto kind_of = [&](const std::string& fault, const std::string& subject) {
    return jsonl(
               fmt::format("-b faulty:{} --case '{}' --data uniform --no-isolate", fault, subject))
        .first("result")["kind"];
  };
  EXPECT_EQ(kind_of("row-pair-store", "MUL_MAT(type_a=q4_0,m=3,n=2)"), "stray-write");
  EXPECT_EQ(kind_of("scratch-in-input", "MUL_MAT(type_a=bf16,n=5)"), "input-changed");
  EXPECT_EQ(kind_of("hand-over-gap", "MUL_MAT(type_a=q3_K,k=256)"), "unwritten");
  EXPECT_EQ(kind_of("error-status", "MUL_MAT(type_b=f16,n=4,k=3)"), "error");
}

}  // namespace test_ops
