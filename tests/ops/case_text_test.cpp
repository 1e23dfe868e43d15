#include "ops/cases/case_text.hpp"
#include "ops/product/mul_mat.hpp"

#include <gmock/gmock.h>

#include "ops/cases/logs/case_log.hpp"
#include "ops/cases/suite.hpp"
#include "tests/drawn_sample.hpp"

namespace test_ops {

TEST(CaseText, PrintsThePeersText) {
  const std::string parameters =
      "type_a=f16,type_b=f32,m=16,n=1,k=256,bs=[3,2],nr=[1,1],per=[0,2,1,3],k_v=0,o=1,src_overlap="
      "0";
  const Case subject = parse_case("MUL_MAT(" + parameters + ")");
  EXPECT_EQ(peer_parameters(subject), parameters);
  EXPECT_EQ(case_text(subject),
            "MUL_MAT(type_a=f16,type_b=f32,m=16,n=1,k=256,bs=[3,2],per=[0,2,1,3])");
  EXPECT_EQ(peer_parameters(parse_case("SOFT_MAX( scale = 0.1, ne=[1, 2,3,4])")),
            "type=f32,ne=[1,2,3,4],mask=0,sinks=0,m_prec=f32,nr23=[1,1],scale=0.100000,max_bias=0."
            "000000,inplace=0");
}

TEST(CaseText, ReadsAndPrintsThePeersLineOfEachOp) {
  for (const std::string line :
       {"RMS_NORM(type=f32,ne=[1025,5,4,3],v=1,eps=0.000100,inplace=0)",
        "ARGMAX(type=f32,ne=[32,513,1,1])",
        "MUL_MAT_VEC_FUSION(type=q4_0,glu_op=2,m=1,n=32,k=256,use_id=1,n_mats=16,n_used=8,b=0,with_"
        "bias=1,with_gate=1,with_lane_scale=0,batch_dims=[4,2])",
        "MUL_MAT_ID(type_a=f16,type_b=f32,n_mats=16,n_used=16,b=1,m=50,n=200,k=64)",
        "ROPE(type=f16,ne_a=[80,32,2,1],n_dims=20,mode=2,n_ctx=512,fs=1.424500,ef=0.746500,af=1."
        "000000,ff=1,v=1,inplace=0,n_offs=0)",
        "FLASH_ATTN_EXT(hsk=64,hsv=64,nh=4,nr23=[4,1],kv=113,nb=3,mask=1,sinks=0,max_bias=8.000000,"
        "logit_softcap=0.000000,prec=def,type_K=f16,type_V=f16,permute=[0,2,1,3],kv_view=1,v_is_"
        "view_of_k=0)"}) {
    const Case subject = parse_case(line);
    EXPECT_EQ(std::string(op_name(subject)) + "(" + peer_parameters(subject) + ")", line);
  }
  EXPECT_EQ(case_text(parse_case("FLASH_ATTN_EXT(hs=64,nr=4,type_KV=q8_0)")),
            "FLASH_ATTN_EXT(hsk=64,hsv=64,nh=32,nr23=[4,1],kv=96,nb=8,type_K=q8_0,type_V=q8_0)");
}

TEST(CaseText, KeepsDigitsThatThePeerDrops) {
  EXPECT_THAT(case_text(parse_case("SOFT_MAX(scale=0.08838835)")),
              testing::HasSubstr("scale=0.08838835"));
}

TEST(CaseText, TakesTheOldViewFlag) {
  EXPECT_EQ(parse_case("MUL_MAT(v=1,k=64)").get<MulMat>()->k_v, 128);
  EXPECT_EQ(parse_case("MUL_MAT(k=64,v=0)").get<MulMat>()->k_v, 0);
}

TEST(CaseText, EverySuiteCaseIsValidAndReadsBack) {
  for (const SuiteSize size : {SuiteSize::thorough, SuiteSize::classic, SuiteSize::timing}) {
    const std::vector<Case> cases =
        suite_cases({size, {type_named("f16"), type_named("q4_0"), type_named("q6_K")}, 3});
    ASSERT_FALSE(cases.empty());
    for (const Case& subject : cases)
      ASSERT_EQ(case_text(parse_case(case_text(subject))), case_text(subject));
  }
}

TEST(CaseLog, FindsCasesHoweverTheyWereSaved) {
  const auto found = find_cases(
      "\xEF\xBB\xBF"
      "2026-01-01T10:00:00Z \x1b[1;31mMUL_MAT(m=1)\x1b[0m: FAIL\r\n"
      "[MUL_MAT] NMSE = 0.1 > 0.0005   SOFT_MAX(ne=[1,2,3,4]): OK\r"
      "\"CUDA0\",\"MUL_MAT\",\"m=2,bs=[1,2]\",\"test\"\n"
      "CUDA0;MUL_MAT;m=3,n=4;test\n"
      "GGML_ASSERT(ne00 == 4) failed\n"
      "# MUL_MAT(m=4)\n"
      "FORK_OP(type=f32)\n"
      "MUL_MAT(m=5,n");
  std::vector<std::pair<size_t, std::string>> lines;
  for (const LoggedCase& one : found) lines.emplace_back(one.line, one.text);
  EXPECT_EQ(lines, (decltype(lines){{1, "MUL_MAT(m=1)"},
                                    {2, "SOFT_MAX(ne=[1,2,3,4])"},
                                    {3, "MUL_MAT(m=2,bs=[1,2])"},
                                    {4, "MUL_MAT(m=3,n=4)"},
                                    {7, "FORK_OP(type=f32)"},
                                    {8, "MUL_MAT(m=5,n"}}));
}

TEST(Seeds, DefaultsDoNotChangeTheKey) {
  EXPECT_EQ(sample_key(1, parse_case("MUL_MAT(m=5)"), Profile::hard),
            stream_key(1, "MUL_MAT(m=5) hard"));
}

// Stored seeds must give the same bytes in every version: never update these digests.
TEST(Seeds, GiveTheBytesThatTheyAlwaysGave) {
  const auto digest_of = [](const std::vector<std::string>& texts) {
    uint64_t digest = 0;
    for (const std::string& text : texts) {
      for (const Profile profile :
           {Profile::uniform, Profile::exact, Profile::hard, Profile::extreme}) {
        digest = digest * 31 + DrawnSample(text, {profile, 7}, 0x5eed).image.input_digest(0);
      }
    }
    return digest;
  };
  std::vector<std::string> products;
  for (const Type& type : std::span(known_types()).first(21))
    products.push_back("MUL_MAT(m=9,n=5,k=512,k_v=768,type_a=" + type.name + ")");
  EXPECT_EQ(digest_of(products), 2528394029277088124U);
  EXPECT_EQ(digest_of({"SOFT_MAX(ne=[70,6,2,1],mask=1,sinks=1,m_prec=f16,scale=0.1)"}),
            7086700811627334994U);
  EXPECT_EQ(digest_of({"COUNT_EQUAL(type=i32,ne=[9,8,2,1])", "COUNT_EQUAL(ne=[9,40,1,1])"}),
            10678416527781175984U);
  EXPECT_EQ(digest_of({"RMS_NORM(ne=[70,12,2,2],v=1)", "ARGMAX(ne=[70,12,1,1])",
                       "ROPE(type=f16,ff=1,v=2)"}),
            12421640423941009558U);
  EXPECT_EQ(digest_of({"MUL_MAT_ID(type_a=q4_0,m=3,n=5)",
                       "MUL_MAT_VEC_FUSION(n=5,k=32,use_id=1,n_mats=3,n_used=2,with_bias=1,with_"
                       "lane_scale=1)"}),
            5174134555884678995U);
  EXPECT_EQ(
      digest_of({"FLASH_ATTN_EXT(hsk=32,hsv=96,nh=2,nr23=[2,5],kv=40,nb=3,sinks=1,type_K=q8_0)",
                 "FLASH_ATTN_EXT(hsk=8,hsv=8,nh=1,nr23=[1,8],kv=9,nb=2)"}),
      15664604448740476475U);
  EXPECT_EQ(digest_of({"GELU(type=f16)", "ROUND()", "SWIGLU(swapped=1)", "SWIGLU_OAI()", "ADD()",
                       "MUL(nf=2)"}),
            11607080413177626425U);
  EXPECT_EQ(digest_of({"NORM()", "L2_NORM()", "RMS_NORM_MUL_ADD()"}), 10712864350957984938U);
  EXPECT_EQ(digest_of({"CPY(type_dst=bf16)", "CPY(type_dst=i32)", "CONT(type=i16)",
                       "GET_ROWS(type=q4_0,n=64)", "SET_ROWS(type_dst=q8_0)"}),
            9343973050545539190U);
  EXPECT_EQ(digest_of({"CONCAT()", "ACC()", "TIMESTEP_EMBEDDING()", "ADD_ID()", "SOFTCAP()",
                       "SNAKE_FUSE(ne=[9,4,1,1])", "SILU_MUL()", "SUM()", "NORM_MUL_ADD()",
                       "GROUP_NORM_MUL_ADD(ne=[5,4,8,1])", "ROPE(mode=8)", "ROPE_SET_ROWS()",
                       "RMS_NORM_MUL_ROPE(set_rows=1)", "ARGSORT(ne=[40,9,1,1])",
                       "TOP_K(ne=[40,9,1,1],ties=1)", "TOPK_MOE(bias_probs=1)"}),
            15519788229236628641U);
  EXPECT_EQ(digest_of({"IM2COL()", "POOL_2D()", "CONV_2D(ne_input=[9,9,16,1])", "OUT_PROD()",
                       "MUL_MAT_HADAMARD()", "MUL_MAT_ID_FUSION(o=2,mul=1)",
                       "LIGHTNING_INDEXER(kv=40,nb=2)", "DSV4_HC_COMB()", "DSV4_HC_POST()"}),
            9211073871784384996U);
  EXPECT_EQ(digest_of({"RWKV_WKV7(head_count=2,n_seqs=1)", "GATED_DELTA_NET(n_seq_tokens=9)",
                       "SSM_SCAN(n_seqs=3)", "SOLVE_TRI()", "SILU_BACK()", "SOFT_MAX_BACK()",
                       "CROSS_ENTROPY_LOSS_BACK()", "OPT_STEP_ADAMW()", "RMS_NORM(v=1,grad)"}),
            14115513068483393475U);
}

}  // namespace test_ops
