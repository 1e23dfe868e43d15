// Devices that work together, under ggml's scheduler and its tensor-parallel device.
#include <fmt/format.h>

#include <set>

#include "backends/ggml/scheduling/tensor_split.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/composite/generated/blocks.hpp"
#include "tests/backends/mock_ggml.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

/// As `name:axis=size/size`.
std::string slices_in(const std::string& script, const std::vector<double>& shares,
                      ggml::FirstSplit first = ggml::FirstSplit::by_rows) {
  const Graph graph = graph_of(parse_case(script));
  const ggml::TensorSplit split = ggml::split_tensors(graph, first, shares);
  std::string text;
  for (size_t storage = 0; storage < split.size(); ++storage) {
    if (const auto& slices = split[storage])
      text += fmt::format("{}:{}={} ", graph.storages[storage].name, slices->axis,
                          fmt::join(slices->sizes, "/"));
  }
  return text;
}

TEST(TensorSplit, TakesAnyRowsButOnlyWholeBlocksOfK) {
  EXPECT_EQ(slices_in("GRAPH(w=q4_K[256,32001],x=f32[256],y=mul_mat[w,x])", {3, 1}),
            "w:1=24001/8000 y:0=24001/8000 ");
  EXPECT_EQ(slices_in("GRAPH(w=q4_K[768,5],x=f32[768],y=mul_mat[w,x])", {1, 0, 1},
                      ggml::FirstSplit::by_k),
            "w:0=512/0/256 x:0=512/0/256 ");
  EXPECT_EQ(
      slices_in(
          "GRAPH(x=f32[32],a=f16[32,96],b=q8_0[96,7],u=mul_mat[a,x],s=relu[u],y=mul_mat[b,s])",
          {1, 1}),
      "a:1=64/32 b:0=64/32 u:0=64/32 s:0=64/32 ");
}

TEST(TensorSplit, LeavesAProductWholeIfItsReaderNeedsWholeRows) {
  EXPECT_EQ(slices_in("GRAPH(w=f32[32,8],x=f32[32],l=mul_mat[w,x],p=soft_max[l])", {1, 1}), "");
}

TEST(TensorSplit, GivesEachDeviceWholeHeadsOfTheCache) {
  const std::string block = TransformerBlock{"q8_0", "q8_0", 3, true, false, true}.script().text();
  EXPECT_THAT(slices_in("GRAPH(" + block + ")", {2, 1}),
              testing::AllOf(HasSubstr("wq:1=128/128"), HasSubstr("kc:0=64/64"),
                             HasSubstr("h:1=2/2"), HasSubstr("wo:0=128/128"),
                             HasSubstr("wg:1=160/96"), HasSubstr("wd:0=160/96")));
}

TEST(Partners, ANodeMayRoundAsAnyDeviceOfItsGroupDoes) {
  const auto contracts_of = [](const BackendTraits& backend) {
    const Case subject = parse_case("GRAPH(w=q8_0[32,8],x=f32[32],y=mul_mat[w,x])");
    std::vector<std::string> names;
    const Tolerance tolerance = load_rules("", "").find(backend, subject);
    for (const Contract& contract : tolerance.of_nodes.at(0)) names.push_back(contract.name);
    return names;
  };
  const BackendTraits blas{"ggml:BLAS", "ggml:BLAS", {}};
  BackendTraits group = blas;
  group.partners = {blas};
  EXPECT_THAT(contracts_of(group), testing::ElementsAre("f32"));
  group.partners.push_back({"ggml:CPU", "ggml:CPU", {}});
  EXPECT_THAT(contracts_of(group), testing::ElementsAre("f32", "q8"));
}

using Scheduled = GgmlTest;
using LongScheduled = GgmlTest;

TEST_F(LongScheduled, TheQuickSuiteFindsOnlyTheKnownFaults) {
  for (const char* devices : {"CPU,parallel=layer", "BLAS+CPU", "CPU+CPU+CPU,parallel=tensor"}) {
    const Record summary =
        jsonl(fmt::format(
                  "{} -b {} --suite quick --data uniform,exact,hard --seed 1 --known " SOURCE_DIR
                  "/tolerances/known-ggml.toml",
                  ggml, devices))
            .first("summary");
    EXPECT_EQ(summary["exit"], 0) << devices << summary;
    EXPECT_GT(summary["passed"], 150) << devices;
    EXPECT_FALSE(summary.contains("lenient")) << devices;
  }
}

TEST_F(Scheduled, AFailureSaysWhetherOneDevicePasses) {
  // On a slice of 32 lanes this kernel is wrong, and on all 64 right.
  const auto failure_with = [&](const char* options, int rows) {
    return shell(
               with_fault("tail") +
               fmt::format(
                   "test-ops {0} -b CPU+CPU,parallel=tensor{1} --data exact --seed 1 --output "
                   "jsonl "
                   "--case "
                   "'GRAPH(x=f32[32,2],a=f32[32,{2}],b=f32[32,{2}],g=mul_mat[a,x],u=mul_mat[b,x],y="
                   "swiglu[g,u])'",
                   ggml, options, rows))
        .first("result");
  };
  EXPECT_EQ(failure_with("", 64)["notes"].back(),
            "it passes on CPU alone, and fails with the weights split 1/1, by rows");
  EXPECT_EQ(failure_with("", 65)["notes"].back(), "it fails on CPU alone");
  EXPECT_EQ(failure_with(",split=1/0", 64)["status"], "pass");
}

using MockDevices = GgmlBuild;

TEST_F(MockDevices, GetTheSchedulerByDefaultAloneAndTogether) {
  install();
  const auto scheduled = [&](const std::string& options) {
    std::set<std::string> backends;
    // BLAS takes only products of many columns.
    const Ran ran = mocking("two-gpus",
                            "-b BLAS -o GRAPH --data exact -p "
                            "'^w=f32.768,37.,x=f32.768,33|^x=f32.40,3,2,2.,w=f32.40.,n=norm' " +
                                options);
    for (const Record& result : ran.records("result")) backends.insert(result["backend"]);
    return backends;
  };
  EXPECT_THAT(scheduled(""),
              testing::IsSupersetOf({"ggml:CPU,parallel=layer", "ggml:BLAS+CPU,parallel=layer",
                                     "ggml:BLAS+CPU,parallel=tensor"}));
  EXPECT_THAT(scheduled("--suite quick"), testing::ElementsAre("ggml:BLAS", "ggml:CPU"));
}

TEST_F(Scheduled, BadDevicesAndOptionsAreNamed) {
  const std::map<std::string, std::string> causes = {
      {"CPU+", "a device's name is missing"},
      {"CPU+BLASS", "BLAS"},
      {"CPU,parallel=tensor", "needs several devices"},
      {"CPU+CPU,parallel=tensors", "tensor"},
      {"CPU+CPU,split=1/1", "split needs parallel=tensor"},
      {"CPU+CPU,parallel=tensor,split=1/2/3", "a share for each of the 2 devices"},
      {"CPU+CPU,weights=repack", "weights"}};
  for (const auto& [devices, cause] : causes) {
    const Ran ran = run(ggml + "--suite quick -b " + devices);
    EXPECT_GE(ran.status, 2) << devices;
    EXPECT_THAT(ran.out + ran.error, HasSubstr(cause)) << devices;
  }
}

}  // namespace
}  // namespace test_ops
