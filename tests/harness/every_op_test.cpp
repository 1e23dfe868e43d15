// What must work on any op, tried on each.

#include "ops/cases/case_text.hpp"
#include "tests/program.hpp"

namespace test_ops {

using EveryOp = ProgramTest;
using LongEveryOp = ProgramTest;

TEST_F(LongEveryOp, SweepsWithoutAFalseAlarm) {
  std::string cases;
  for (const auto& op : all_recipes())
    cases += case_text(op->suite({SuiteSize::quick, Codecs().types()}).at(0)) + "\n";
  write("cases.txt", cases);
  const Ran ran = jsonl(
      "sweep -b faulty:none --cases cases.txt --samples 50 --seed 1 --data uniform,exact,hard");
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.records("sweep").size(), 3 * all_recipes().size());
}

TEST_F(LongEveryOp, ItsDefaultSuitePassesACorrectKernelAndIsConclusive) {
  const Ran ran = jsonl("-b faulty:none --seed 1");
  EXPECT_EQ(ran.status, 0);
  std::map<std::string, std::map<std::string, int>> counts;
  for (const Record& result : ran.records("result")) ++counts[result["op"]][result["status"]];
  for (const std::string& op : op_names())
    EXPECT_LT(100 * counts[op]["inconclusive"], counts[op]["pass"]) << op;
}

TEST_F(LongEveryOp, FuzzFindsAPlantedFaultAndShrinksIt) {
  const std::map<std::string, std::string> faults = {{"RMS_NORM", "f16-mean-square"},
                                                     {"ARGMAX", "peak-in-last-lane"},
                                                     {"MUL_MAT_VEC_FUSION", "bias-before-scale"},
                                                     {"MUL_MAT_ID", "dense-ids"},
                                                     {"ROPE", "frequencies-of-whole-row"},
                                                     {"FLASH_ATTN_EXT", "sink-of-cache-head"}};
  for (const auto& [op, fault] : faults) {
    const Record found =
        jsonl(fmt::format(
                  "fuzz -b faulty:{} -o {} --suite quick --seed 1 --time 60s --max-failures 1",
                  fault, op))
            .first("result");
    EXPECT_EQ(found["op"], op);
    EXPECT_LE(graph_of(parse_case(found["case"].get<std::string>())).output_elements(), 12)
        << found["case"];
  }
}

TEST_F(EveryOp, ReachesAPluginWithItsInputsAndParameters) {
  write("plugin.c", R"(#include <math.h>
    #include <string.h>
    #include "test_ops_plugin.h"
    static const char* contract(const struct test_ops_call* call) { return "f32"; }
    static const char* run(const struct test_ops_call* call) {
      if (strcmp(call->op, "RMS_NORM") != 0) return call->inputs[call->input_count - 1].type ? "given" : "absent";
      for (int row = 0; row < call->output.ne[1]; ++row) {
        const float x = *(float*)((char*)call->inputs[0].data + row * call->inputs[0].nb[1]);
        *(float*)((char*)call->output.data + row * call->output.nb[1]) = x / sqrtf(x * x + test_ops_value(call, "eps"));
      }
      return NULL;
    }
    static const struct test_ops_plugin plugin = {TEST_OPS_PLUGIN_VERSION, "", "RMS_NORM,ROPE", contract, run};
    const struct test_ops_plugin* test_ops_get_plugin(void) { return &plugin; })");
  ASSERT_EQ(
      shell("cc -shared -fPIC -I'" SOURCE_DIR "/backends/plugin' plugin.c -o plugin.so -lm").status,
      0);
  expect_pass("-b plugin:./plugin.so --case 'RMS_NORM(ne=[2,8,2,2],v=1,eps=0.5,inplace=1)'");
  const auto results = jsonl(
                           "-b plugin:./plugin.so --data exact --case 'ROPE()' --case 'ROPE(ff=1)' "
                           "--case 'ARGMAX()'")
                           .records("result");
  EXPECT_EQ(results.at(0)["reason"], "absent");
  EXPECT_EQ(results.at(1)["reason"], "given");
  EXPECT_EQ(results.at(2)["status"], "unsupported");
  EXPECT_EQ(jsonl("-b plugin:./plugin.so --case 'ROPE(grad)'").first("result")["status"],
            "unsupported");
}

TEST_F(EveryOp, NamesAVariantThatItLacks) {
  const std::map<std::string, std::string> variants = {
      {"SET(type_src=i16)", "i16 tensors"},
      {"SSM_CONV_BIAS_SILU(type=i32,fuse_bias=1)", "i32 tensors"},
      {"GELU(grad)", "the gradient of GELU"},
      {"MUL_MAT_VEC_FUSION(glu_op=7)", "glu_op=7"}};
  for (const auto& [text, variant] : variants)
    EXPECT_EQ(jsonl("-b cpu --case '" + text + "'").first("result")["reason"],
              "no reference for " + variant);
}

TEST_F(EveryOp, NamesANarrowFormThatHasNoKernel) {
  const std::map<std::string, std::string> forms = {
      {"ARGMAX(type=f16)", "ARGMAX in f16"},
      {"ROPE(type=bf16)", "ROPE in bf16"},
      {"RMS_NORM(type=f16)", "RMS_NORM in f16"},
      {"SOFT_MAX(type=bf16)", "SOFT_MAX in bf16"},
      {"FLASH_ATTN_EXT(type_Q=f16)", "FLASH_ATTN_EXT in f16"}};
  for (const auto& [text, form] : forms)
    EXPECT_EQ(jsonl("-b cpu --case '" + text + "'").first("result")["reason"],
              "no kernel for " + form);
}

TEST_F(EveryOp, WithGivesASuiteOtherValues) {
  const auto listed = jsonl("list --suite quick -o MUL_MAT,ROPE --with type_a=q4_K --with n=3");
  std::set<std::string> ops;
  for (const Record& record : listed.records("case")) {
    ops.insert(record["op"]);
    if (record["op"] == "MUL_MAT") {
      EXPECT_THAT(record["case"].get<std::string>(), testing::ContainsRegex("type_a=q4_K.*,n=3,"));
    }
  }
  EXPECT_EQ(ops.size(), 2);
  for (const char* bad : {"-o ROPE --with typ=f16", "-o ROPE --with type",
                          "-o ROPE --with type=q4_0", "--case 'ROPE()' --with type=f16"})
    EXPECT_EQ(run(std::string("-b cpu ") + bad).status, 2) << bad;
}

}  // namespace test_ops
