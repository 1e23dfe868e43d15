// What the first release wrote, which every later one must take as it is. Never edit those files.

#include <set>

#include "ops/cases/case_text.hpp"
#include "tests/released/released.hpp"

namespace test_ops {
namespace {

using ReleasedNames = std::set<std::string, std::less<>>;

ReleasedNames released_names(std::string_view list) {
  ReleasedNames names;
  for (const std::string_view name : split_list(list)) names.emplace(name);
  return names;
}

const ReleasedNames& released_parameters(std::string_view op) {
  static const std::map<std::string_view, ReleasedNames> parameters = {
      {"ARGMAX", released_names("type,ne")},
      {"COUNT_EQUAL", released_names("type,ne")},
      {"FLASH_ATTN_EXT", released_names("hsk,hsv,nh,nr23,kv,nb,mask,sinks,max_bias,logit_softcap,"
                                        "prec,type_K,type_V,permute,kv_view,v_is_view_of_k,scale")},
      {"MUL_MAT", released_names("type_a,type_b,m,n,k,bs,nr,per,k_v,o,src_overlap,prec")},
      {"MUL_MAT_ID", released_names("type_a,type_b,n_mats,n_used,b,m,n,k")},
      {"MUL_MAT_VEC_FUSION", released_names("type,glu_op,m,n,k,use_id,n_mats,n_used,b,with_bias,"
                                            "with_gate,with_lane_scale,batch_dims,alpha,limit")},
      {"RMS_NORM", released_names("type,ne,v,eps,inplace")},
      {"ROPE", released_names("type,ne_a,n_dims,mode,n_ctx,fs,ef,af,ff,v,inplace,n_offs,freq_base,"
                              "n_ctx_orig,beta_fast,beta_slow")},
      {"SOFT_MAX", released_names("type,ne,mask,sinks,m_prec,nr23,scale,max_bias,inplace")}};
  return parameters.at(op);
}

const ReleasedNames& released_types() {
  static const ReleasedNames types = released_names(
      "f32,f16,bf16,q4_0,q4_1,q5_0,q5_1,q8_0,q2_K,q3_K,q4_K,q5_K,q6_K,iq4_nl,iq4_xs,mxfp4,nvfp4,"
      "tq1_0,tq2_0,q1_0,q2_0,iq2_xxs,iq2_xs,iq2_s,iq3_xxs,iq3_s,iq1_s,iq1_m,i32,i64");
  return types;
}

/// The parameters that the release lacked, and that the case does not leave at their defaults.
std::vector<std::string> newer_parameters_used(Case subject) {
  Case usual = default_case(op_name(subject));
  const Fields fields = fields_of(subject);
  const Fields defaults = fields_of(usual);
  std::vector<std::string> used;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!released_parameters(op_name(subject)).contains(fields[i].name) &&
        fields[i].text() != defaults[i].text())
      used.emplace_back(fields[i].name);
  }
  return used;
}

/// Accepts every case, and logs each as "OP|parameter names|tensor types".
constexpr const char* spy_plugin_source = R"(#include <stdio.h>
  #include <test_ops_plugin.h>
  static const char* contract(const struct test_ops_call* call) {
    FILE* log = fopen("offered.txt", "a");
    fprintf(log, "%s|", call->op);
    for (size_t i = 0; i < call->parameter_count; ++i) fprintf(log, i ? ",%s" : "%s", call->parameters[i].name);
    fprintf(log, "|%s", call->output.type);
    for (size_t i = 0; i < call->input_count; ++i) {
      if (call->inputs[i].type) fprintf(log, ",%s", call->inputs[i].type);
    }
    fputc('\n', log);
    fclose(log);
    return "f32";
  }
  static const char* run(const struct test_ops_call* call) { return "not to be run"; }
  static const struct test_ops_plugin plugin = {TEST_OPS_PLUGIN_VERSION, "a spy",
    "ARGMAX,COUNT_EQUAL,FLASH_ATTN_EXT,MUL_MAT,MUL_MAT_ID,MUL_MAT_VEC_FUSION,RMS_NORM,ROPE,SOFT_MAX", contract, run};
  const struct test_ops_plugin* test_ops_get_plugin(void) { return &plugin; })";

}  // namespace

class FirstRelease : public ReleaseTest {
 protected:
  FirstRelease() : ReleaseTest(1) {}
};

TEST_F(FirstRelease, SeedsGiveTheSameInputs) {
  std::istringstream lines(read("digests.txt"));
  int count = 0;
  for (std::string digest, profile, text; lines >> digest >> profile >> text; ++count)
    expect_digest(text, profile, digest);
  EXPECT_EQ(count, 1268);
}

TEST_F(FirstRelease, ReportKeepsEveryField) {
  expect_report_to_keep("records.jsonl", "result", 24, 3);
  expect_report_to_keep("sweep.jsonl", "sweep", 200, 0);
}

TEST_F(FirstRelease, CompareTakesItsRecords) {
  expect_compare_to_see_a_mend("cpu");

  expect_pass("sweep -b cpu --seed 1 --samples 200 --data uniform --report swept.jsonl" +
              small_case);
  const Ran same = jsonl("compare sweep.jsonl swept.jsonl");
  EXPECT_EQ(same.status, 0) << same.error;
  EXPECT_THAT(same.records("change"), testing::IsEmpty());
}

TEST_F(FirstRelease, ItsRecordsServeAsABaseline) {
  const std::string faulty = "-b faulty:row-tile-clamp --seed 1 --baseline records.jsonl ";
  expect_counts(jsonl(faulty + "--cases cases.txt --known known.toml"), 0, 24, 0);
  // Seven of the eight cases that passed are gone.
  expect_counts(jsonl(faulty + "--case 'ARGMAX()'"), 1, 3, 7);

  // A sweep keeps no results of passing samples, so the release read it and found no baseline.
  const Ran swept = run("-b cpu --baseline sweep.jsonl" + small_case);
  EXPECT_THAT(swept.status == 0 ? swept.out : swept.error,
              HasSubstr(swept.status == 0 ? "3 passed" : "nothing in 'sweep.jsonl' passed"));
}

TEST_F(FirstRelease, RerunRepeatsItsFailures) {
  expect_rerun_to_repeat_the_failures();

  const Ran nothing = run("--rerun sweep.jsonl");
  EXPECT_EQ(nothing.status, 3);
  EXPECT_THAT(nothing.error, HasSubstr("holds no failure"));
}

TEST_F(FirstRelease, ItsKnownFileExplainsTheSameFailures) {
  const Ran ran = jsonl("-b faulty:row-tile-clamp --cases cases.txt --known known.toml --seed 1");
  expect_counts(ran, 0, 24, 0);
  EXPECT_EQ(ran.first("summary")["known"], 3);
}

TEST_F(FirstRelease, ItsTolerancesReachTheSameOps) {
  const Ran ran = jsonl("-b cpu --cases cases.txt --tolerances tolerances.toml --seed 1");
  std::map<std::string, std::set<std::string>> ops_by_contract;
  for (const Record& result : ran.records("result")) {
    ops_by_contract[result.at("contract")].insert(result["op"].get<std::string>());
    if (result["op"] == "ROPE") {
      EXPECT_EQ(result["threshold"], 1e-7);
    }
  }
  EXPECT_THAT(ops_by_contract["mine"], testing::ElementsAre("MUL_MAT_ID", "MUL_MAT_VEC_FUSION"));
  EXPECT_THAT(ops_by_contract["fixed"], testing::ElementsAre("ROPE"));
}

TEST_F(FirstRelease, ItsPluginPasses) {
  expect_its_plugin_to_pass();
}

TEST_F(FirstRelease, APluginIsOfferedNothingNewer) {
  write("spy.c", spy_plugin_source);
  ASSERT_TRUE(build_plugin("spy.c"));
  const Ran ran = jsonl("support -b plugin:./plugin.so -j 1");
  ASSERT_EQ(ran.status, 0) << ran.error;
  // To hide a newer parameter is not enough: the plugin would compute another case.
  for (const Record& record : ran.records("support")) {
    if (!record["supported"].get<bool>()) continue;
    EXPECT_THAT(newer_parameters_used(parse_case(record["case"].get<std::string>())),
                testing::IsEmpty())
        << record["case"];
  }

  std::istringstream offers(shell("sort -u offered.txt").out);
  ReleasedNames ops;
  for (std::string op, names, types; std::getline(offers, op, '|') &&
                                     std::getline(offers, names, '|') &&
                                     std::getline(offers, types);) {
    ops.insert(op);
    EXPECT_EQ(released_names(names), released_parameters(op)) << op;
    for (const std::string& type : released_names(types))
      EXPECT_TRUE(released_types().contains(type)) << type;
  }
  EXPECT_EQ(ops.size(), 9);
}

}  // namespace test_ops
