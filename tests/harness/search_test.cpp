// Sweeping, shrinking, fuzzing, calibrating and dumping.

#include "harness/search/distribution.hpp"
#include "harness/search/fuzz.hpp"
#include "harness/search/shrink.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/composite/generated/random_graphs.hpp"
#include "tests/program.hpp"

namespace test_ops {

using Search = ProgramTest;
using LongSearch = ProgramTest;

TEST(Distribution, QuantilesAndIntervals) {
  Distribution distribution(990);
  for (int i = 1; i <= 1000; ++i) {
    distribution.add({.nmse = static_cast<double>(i)}, [&] {
      return Record{{"sample", i}, {"nmse", i}, {"threshold", 0}, {"replay", ""}};
    });
  }
  Record sweep;
  distribution.write_to(sweep);
  EXPECT_NEAR(sweep["nmse"]["p50"].get<double>(), 500, 6);
  EXPECT_NEAR(sweep["nmse"]["p99"].get<double>(), 990, 12);
  EXPECT_FALSE(sweep["nmse"].contains("p99.9"));
  EXPECT_EQ(sweep["worst"]["sample"], 1000);
  // The exact interval for 10 in 1000.
  EXPECT_NEAR(sweep["limit"]["interval"][0].get<double>(), 0.004806, 1e-6);
  EXPECT_NEAR(sweep["limit"]["interval"][1].get<double>(), 0.018313, 1e-6);
}

TEST_F(LongSearch, TheFixedLimitFlakesWhereOursDoesNot) {
  const auto sweeps =
      jsonl("sweep -b cpu --seed 1 --samples 20000 --data uniform,exact,hard" + small_case)
          .records("sweep");
  for (const Record& sweep : sweeps) EXPECT_EQ(sweep["failures"], 0);
  const Record& uniform = sweeps.at(0);
  EXPECT_NEAR(uniform["limit"]["over"].get<double>(), 60, 30);
  EXPECT_EQ(shell(uniform["worst"]["replay"].get<std::string>() + " --output jsonl")
                .first("result")["nmse"],
            uniform["nmse"]["max"]);
}

TEST_F(Search, ShrinksMismatchesAndCrashes) {
  const auto shrunk = [&](const std::string& arguments) {
    return jsonl("shrink --seed 1 --data exact " + arguments).first("result")["case"];
  };
  EXPECT_EQ(shrunk("-b faulty:block-pairs --case 'MUL_MAT(type_a=q5_0,m=40,n=7,k=1056,bs=[2,3])'"),
            "MUL_MAT(type_a=q5_0,type_b=f32,m=1,n=1,k=96)");
  EXPECT_EQ(shrunk("-b faulty:mixed-deaths --case 'SOFT_MAX(ne=[13,5,1,1],mask=1)'"),
            "SOFT_MAX(type=f32,ne=[1,1,1,1])");
}

TEST(Fuzzer, MakesValidCasesThatDependOnlyOnTheSeed) {
  const CaseFuzzer fuzzer(default_cases(), Codecs().types(), 9);
  std::set<std::string> texts;
  for (uint64_t number = 0; number < 200; ++number) {
    ASSERT_TRUE(is_valid(fuzzer.make(number)));
    texts.insert(case_text(fuzzer.make(number)));
  }
  EXPECT_GT(texts.size(), 150U);
  EXPECT_TRUE(texts.contains(case_text(CaseFuzzer(default_cases(), Codecs().types(), 9).make(77))));
}

TEST(Fuzzer, MakesGraphsThatReadBackAndShrink) {
  std::vector<Case> starts;
  for (uint64_t i = 0; i < 100; ++i) {
    Stream stream(1, i, 0);
    starts.emplace_back(random_graph(stream, {type_named("q4_0"), type_named("f16")}));
  }
  const CaseFuzzer fuzzer(starts, Codecs().types(), 9);
  for (uint64_t number = 0; number < 400; ++number) {
    const Case made = fuzzer.make(number);
    EXPECT_EQ(case_text(parse_case(case_text(made))), case_text(made));
    if (number % 10 != 0) continue;
    EXPECT_FALSE(simpler_cases(made).empty()) << case_text(made);
  }
}

TEST_F(LongSearch, FuzzReportsACauseOnceAndAppendsIt) {
  const Ran ran = jsonl(
      "fuzz -b faulty:quad-over-read -o COUNT_EQUAL --suite quick --time 4s --seed 1 --append "
      "found.txt");
  ASSERT_EQ(ran.records("result").size(), 1U);
  EXPECT_EQ(run("list --cases found.txt").out, "COUNT_EQUAL(type=i32,ne=[1,1,1,1])\n");
}

TEST_F(LongSearch, CalibrateBlessesRoundingAndRefusesLogic) {
  const std::string selection = " --suite quick -o MUL_MAT -p 'type_a=(f32|iq4_xs)' --seed 1 ";
  EXPECT_EQ(run("calibrate -b faulty:table-entry" + selection).status, 1);
  EXPECT_EQ(run("calibrate -b faulty:finite-mask --suite quick -o SOFT_MAX --seed 1").status, 1);
  EXPECT_EQ(read("calibrated.toml"), "");
  const Ran strict = run("-b faulty:f16-activations" + selection);
  EXPECT_THAT(strict.out, HasSubstr("within the looser 'f16-activations'"));
  expect_pass("calibrate -b faulty:f16-activations" + selection);
  EXPECT_THAT(read("calibrated.toml"), HasSubstr("[\"f16-activations\"]"));
  expect_pass("-b faulty:f16-activations --tolerances calibrated.toml" + selection);
}

TEST_F(Search, DumpsLoadInNumPy) {
  expect_pass(
      "-b cpu --case 'MUL_MAT(type_a=q4_0,m=3,n=2,k=64,bs=[2,3],per=[0,2,1,3])' --data exact "
      "--dump d");
  const Ran loaded = shell(R"(cd d/* && /usr/bin/python3 -c "from numpy import load, array_equal
product = load('activations.npy') @ load('weights.npy').swapaxes(2, 3)
print(array_equal(product, load('reference.npy')), array_equal(product, load('output.cpu.npy')), load('weights.packed.npy').shape)
")");
  EXPECT_EQ(loaded.out, "True True (3, 2, 3, 36)\n") << loaded.error;
  EXPECT_EQ(shell("LC_ALL=C ls d/*").out,
            "activations.npy\ncase.txt\noutput.cpu.npy\nreference.npy\nweights.npy\n"
            "weights.packed.npy\n");
}

TEST_F(LongSearch, EveryPlantedFaultIsCaught) {
  const Ran ran = jsonl("selftest");
  EXPECT_EQ(ran.status, 0) << ran.first("summary");
  EXPECT_GE(ran.records("fault").size(), 90U);
  for (const Record& fault : ran.records("fault"))
    EXPECT_TRUE(fault["caught"].get<bool>()) << fault["fault"];
}

TEST_F(LongSearch, TheLenientRulesPassNoLogicFaultOnExactData) {
  // Side by side, since one leaves a core idle.
  const std::string exact = "test-ops selftest --seed 1 --data exact --output jsonl";
  const auto lenient = shell(exact + " >strict.jsonl & " + exact +
                             " --tolerances " SOURCE_DIR "/tolerances/lenient.toml; wait")
                           .records("fault");
  const auto strict = shell("cat strict.jsonl").records("fault");
  ASSERT_EQ(lenient.size(), strict.size());
  // This one lies between two samples of a case, so with only one it shows by the allocator's luck.
  const std::string between_samples = "activations-cached";
  EXPECT_EQ(
      run("-b faulty:" + between_samples +
          " --suite quick -o MUL_MAT --data exact --samples 2 --seed 1 --tolerances " SOURCE_DIR
          "/tolerances/lenient.toml")
          .status,
      1);
  int compared = 0;
  for (size_t i = 0; i < strict.size(); ++i) {
    if (strict[i]["caught"] == false || strict[i]["kind"] == "lost precision" ||
        strict[i]["kind"] == "f16 range" || strict[i]["fault"] == between_samples)
      continue;
    EXPECT_EQ(lenient[i]["caught"], true) << lenient[i]["fault"];
    ++compared;
  }
  EXPECT_GT(compared, 60);
}

}  // namespace test_ops
