// The contracts that the built-in rules give ggml's backends.
#include <fmt/format.h>

#include "ops/cases/case_text.hpp"
#include "ops/cases/suite.hpp"
#include "ops/composite/graph_case.hpp"
#include "tests/program.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

const Rules& built_in_rules() {
  static const Rules rules = load_rules();
  return rules;
}

std::string contracts_for(const std::string& family, const std::vector<std::string>& features,
                          const std::string& text) {
  std::vector<std::string> names;
  for (const Contract& contract :
       built_in_rules()
           .find({"ggml:device", "ggml:" + family, features}, parse_case(text))
           .contracts)
    names.push_back(contract.name);
  return fmt::format("{}", fmt::join(names, " "));
}

TEST(BackendRules, TheCpusAttentionRoundsAtEachKey) {
  for (const char* keys : {"f32", "f16", "bf16", "q5_0", "q4_K"}) {
    for (const char* values : {"f32", "f16", "q5_0"}) {
      const Case subject =
          parse_case(fmt::format("FLASH_ATTN_EXT(hsk=256,type_K={},type_V={})", keys, values));
      const Tolerance found = built_in_rules().find({"ggml:CPU", "ggml:CPU", {}}, subject);
      EXPECT_EQ(found.contracts.at(0).terms_per_rounding, 1) << keys << " " << values;
    }
  }
}

TEST(BackendRules, NoBackendThatWeHaveReadIsJudgedLeniently) {
  for (const Case& subject : suite_cases({SuiteSize::quick, Codecs().types()})) {
    std::vector<const char*> families = {"CPU", "CUDA", "Vulkan", "ROCm", "MUSA"};
    const auto* graph = subject.get<GraphCase>();
    const auto is_elementwise = [](const Case& one) {
      return one.op().family == Family::elementwise;
    };
    // The elementwise kernels of these two have not been read.
    if (std::ranges::none_of(graph != nullptr ? graph->node_cases() : std::vector{subject},
                             is_elementwise))
      families.insert(families.end(), {"SYCL", "OpenCL"});
    for (const char* family : families) {
      ASSERT_FALSE(built_in_rules().find({"", std::string("ggml:") + family, {}}, subject).lenient)
          << family << " " << case_text(subject);
    }
  }
  EXPECT_TRUE(built_in_rules().find({"", "ggml:NPU", {}}, parse_case("MUL_MAT()")).lenient);
}

TEST(BackendRules, CudaSendsOneTokenOfExpertsToTheTensorCores) {
  EXPECT_EQ(contracts_for("CUDA", {}, "MUL_MAT_ID(n_mats=4,n_used=1,b=1,m=32,n=1,k=64)"), "tf32");
  EXPECT_EQ(contracts_for("CUDA", {}, "MUL_MAT_VEC_FUSION(use_id=1)"), "tf32");
  EXPECT_EQ(contracts_for("CUDA", {}, "MUL_MAT(m=32,n=1,k=64)"), "f32");
}

TEST(BackendRules, CudaMayRoundItsOutputToBf16OnlyInOldVersions) {
  for (const char* old : {"ggml=unknown", "ggml=0.9.5", "ggml=0.15.3"})
    EXPECT_EQ(contracts_for("CUDA", {old}, "MUL_MAT(type_a=bf16)"), "bf16-output");
  for (const char* recent : {"ggml=0.16.0", "ggml=0.21.0", "ggml=0.100.0", "ggml=1.0.0"})
    EXPECT_EQ(contracts_for("CUDA", {recent}, "MUL_MAT(type_a=bf16)"), "bf16");
}

TEST(BackendRules, CudaFallsBackToF16SumsOnlyWhereItsSourceDoes) {
  const std::string view = "MUL_MAT(type_a=q4_0,n=64,k_v=64)";
  EXPECT_THAT(contracts_for("CUDA", {"cc=7.2"}, view), HasSubstr("f16-sums"));
  EXPECT_THAT(contracts_for("CUDA", {"cc=9.0", "weights=compute"}, view), HasSubstr("f16-sums"));
  EXPECT_EQ(contracts_for("CUDA", {"cc=9.0"}, view), "q8-f16-scales");
  EXPECT_EQ(contracts_for("CUDA", {"weights=compute"}, "MUL_MAT(type_a=q4_0)"), "q8-f16-scales");
  EXPECT_EQ(contracts_for("ROCm", {}, "MUL_MAT(type_a=q4_0,n=8)"), "q8-f16-scales");
}

TEST(BackendRules, VulkanKeepsF32SumsWhenAsked) {
  for (const char* type : {"f32", "f16", "q4_0"}) {
    const std::string start = std::string("MUL_MAT(type_a=") + type;
    EXPECT_THAT(contracts_for("Vulkan", {}, start + ",prec=f32)"), Not(HasSubstr("sums")));
    EXPECT_THAT(contracts_for("Vulkan", {}, start + ")"), HasSubstr("sums"));
  }
}

TEST(BackendRules, KleidiAiMayRequantizeOnlyInItsOwnBuffer) {
  EXPECT_EQ(contracts_for("CPU", {"KLEIDIAI", "buffer=CPU_KLEIDIAI"}, "MUL_MAT(type_a=q8_0)"),
            "q8-whole-rows");
  EXPECT_EQ(contracts_for("CPU", {"KLEIDIAI"}, "MUL_MAT(type_a=q8_0)"), "q8");
}

TEST(BackendRules, WhatGgml1RoundsFurtherIsAllowedOnlyThere) {
  struct Change {
    std::string family;
    std::string feature;
    std::string subject;
    std::string contract;
  };
  for (const Change& change : std::vector<Change>{
           {"CUDA", "cc=9.0", "CONV_2D(ne_input=[9,9,8,1],ne_kernel=[3,3,8,2])", "f16-operands"},
           {"CUDA", "cc=8.9", "GATED_DELTA_NET(head_count=16,head_size=128,n_seq_tokens=64)",
            "split-bf16"},
           {"CUDA", "device=NVIDIA RTX A6000", "MUL_MAT(type_a=iq1_m,n=9,k=256)", "bf16"},
           {"CPU", "buffer=CPU_KLEIDIAI", "MUL_MAT(type_a=q6_K,k=256)", "q8-whole-rows"},
           {"SYCL", "", "MUL_MAT(type_a=q4_0,n=80)", "q8-f16-scales"}}) {
    const auto under = [&](const char* version) {
      return contracts_for(change.family, {change.feature, version}, change.subject);
    };
    EXPECT_THAT(under("ggml=1.0.0"), HasSubstr(change.contract)) << change.subject;
    EXPECT_THAT(under("ggml=0.21.0"), Not(HasSubstr(change.contract))) << change.subject;
  }
  EXPECT_EQ(
      contracts_for("CUDA", {"ggml=1.0.0"}, "CONV_2D(ne_input=[9,9,7,1],ne_kernel=[3,3,7,2])"),
      "f32");
  EXPECT_EQ(contracts_for("CUDA", {"ggml=1.0.0", "device=NVIDIA GeForce RTX 4090"},
                          "MUL_MAT(type_a=iq1_m,n=9,k=256)"),
            "f16-sums");
  EXPECT_EQ(contracts_for("SYCL", {"ggml=1.0.0"}, "MUL_MAT(type_a=q4_0,n=81)"), "f32");
}

TEST(BackendRules, FusedNormsMayTakeTheVarianceInOnePass) {
  for (const auto& [family, subject] : {std::pair{"SYCL", "NORM_MUL_ADD()"},
                                        {"OpenCL", "NORM_MUL_ADD()"},
                                        {"OpenCL", "GROUP_NORM_MUL_ADD()"}})
    EXPECT_THAT(contracts_for(family, {}, subject), HasSubstr("one-pass-variance")) << subject;
}

TEST(BackendRules, AFusedGateIsAsCoarseAsItIsAlone) {
  const auto has_table = [](const std::string& backend) {
    return built_in_rules()
        .find({backend, backend, {}}, parse_case("MUL_MAT_VEC_FUSION(type=f32,glu_op=1)"))
        .contracts.at(0)
        .approximations.f16_table;
  };
  EXPECT_TRUE(has_table("ggml:CPU"));
  EXPECT_FALSE(has_table("ggml:CUDA"));
  EXPECT_FALSE(has_table("cpu"));
}

}  // namespace
}  // namespace test_ops
