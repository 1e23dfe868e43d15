#include "ops/cases/logs/case_log.hpp"
#include "ops/attention/flash_attn_ext.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "ops/cases/case_text.hpp"
#include "ops/cases/suite.hpp"

namespace test_ops {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> texts_in(std::string_view log) {
  std::vector<std::string> texts;
  for (const LoggedCase& one : find_cases(log)) texts.push_back(one.text);
  return texts;
}

/// Each line broken every `width` characters, with `margin` and a rising number before each piece.
std::string wrapped_log(const std::vector<std::string>& lines, size_t width,
                        const std::string& margin) {
  std::string log;
  int number = 95;
  for (const std::string& line : lines) {
    for (size_t at = 0; at < line.size(); at += width)
      log += fmt::format(fmt::runtime(margin), ++number) + line.substr(at, width) + "\n";
  }
  return log;
}

const std::string logged_softmax = "SOFT_MAX(type=f32,ne=[12,3,1,1])";

}  // namespace

TEST(CaseLog, TakesNoOperandOfAGraphForAColour) {
  const std::string graph = "GRAPH(m=f32[4],mask=f32[4],y=add[m,mask],z=neg[mask],w=neg[m])";
  EXPECT_THAT(texts_in("[1;32m" + graph + "[m: OK[m\n"), ElementsAre(graph));
}

TEST(CaseLog, ReadsBackEachGraphOfTheSuite) {
  std::vector<std::string> texts;
  std::string log;
  const auto is_graph = [](const Recipe& op) { return op.family == Family::graph; };
  for (const Case& subject : suite_cases({SuiteSize::quick, Codecs().types()}, is_graph))
    log += texts.emplace_back(case_text(subject)) + "\n";
  EXPECT_EQ(texts_in(log), texts);
}

TEST(CaseLog, JoinsLinesWrappedAtAnyColumnUnderAnyMargin) {
  const std::vector<std::string> cases = {
      "MUL_MAT_ID(type_a=f16,type_b=f32,n_mats=4,n_used=2,b=0,m=24,n=1,k=167)", logged_softmax,
      "ADD_RMS_NORM(type=f32,ne=[64,5,4,3])", "ROPE(type=f32,ne_a=[128,32,2,1],fs=1.424500)"};
  const std::vector<std::string> lines = {
      "[MUL_MAT_ID] NMSE = 0.4 > 0.0005   " + cases[0] + ": FAIL", "  " + cases[1] + ": OK",
      "  " + cases[2] + ": OK", "  " + cases[3] + ": OK"};
  for (const std::string margin : {"", "> ", ">> ", "29: ", "2026-01-01T10:00:00.{}Z ", "#7 {}.5 ",
                                   "build (x64, avx)\tTest\t2026-01-01T10:00:00.{}Z "}) {
    for (size_t width = 12; width < 120; ++width) {
      const std::string log = wrapped_log(lines, width, margin);
      ASSERT_EQ(texts_in(log), cases) << log;
    }
  }
}

TEST(CaseLog, ACutOffCaseTakesNothingFromItsNeighbours) {
  EXPECT_THAT(texts_in("MUL_MAT(m=1\nAborted (signal 6)\n"), ElementsAre("MUL_MAT(m=1"));
  EXPECT_THAT(texts_in("MUL_MAT(m=1\nkilled by 9)\n"), ElementsAre("MUL_MAT(m=1"));
  EXPECT_THAT(texts_in("1) MUL_MAT(m=1\n2) ARGMAX()\n"), ElementsAre("MUL_MAT(m=1", "ARGMAX()"));
  EXPECT_THAT(texts_in("MUL_MAT(m=1,n  ARGMAX()"), ElementsAre("MUL_MAT(m=1,n", "ARGMAX()"));
  EXPECT_THAT(texts_in("\"CPU\",\"MUL_MAT\",\"m=1,n\n\"CPU\",\"MUL_MAT\",\"m=2\"\n"),
              ElementsAre("MUL_MAT(m=1,n", "MUL_MAT(m=2)"));
}

TEST(CaseLog, FindsACaseThatLostItsStart) {
  for (const char* log : {"k_v=0,o=1): FAIL", "\"CPU\",\"\",\"type=f32,ne=[1,2,3,4]\""}) {
    const auto found = find_cases(log);
    ASSERT_EQ(found.size(), 1U) << log;
    EXPECT_EQ(found[0].op, "");
  }
}

TEST(CaseLog, UndoesEscapesAndForgivesTyping) {
  for (const char* log :
       {R"(| SOFT\_MAX\(type=f32,ne=\[12,3,1,1\]\) | 41.2 |)",
        "**SOFT_MAX**(type=f32,ne=[12,3,1,1])", "_SOFT_MAX(type=f32,ne=[12,3,1,1])_",
        "<td>SOFT&#95;MAX&lpar;type&#x3D;f32,<wbr>ne=&#91;12,3,1,1&rsqb;)</td>",
        R"x(<testcase classname="cpu.SOFT_MAX" name="SOFT_MAX(type=f32,ne=[12,3,1,1])"/>)x",
        R"x({"log":"ok\n\u001b[1;31mSOFT_MAX(type=f32,ne=[12,3,1,1])"})x",
        "soft_max(type=f32,ne=[12,3,1,1])", "SOFT_MAX (type=f32,ne=[12,3,1,1])",
        "Soft_Max\u00A0(type=f32,\u200Bne=[12,3,1,1])", "SOFT_MAX type=f32,ne=[12,3,1,1]",
        "SOFT_MAX(type=f32,\\\n    ne=[12,3,1,1])"}) {
    EXPECT_THAT(texts_in(log), ElementsAre(logged_softmax)) << log;
  }
  const std::string row = R"("CPU","SOFT_MAX","type=f32,ne=[12,3,1,1]","support","1","yes","CPU")";
  for (size_t width = 8; width < row.size(); ++width) {
    const std::string log = wrapped_log({row, row}, width, "");
    ASSERT_THAT(texts_in(log), ElementsAre(logged_softmax, logged_softmax)) << log;
  }
  EXPECT_THAT(texts_in(R"("type=f32,ne=[1,1,1,1]","CUDA0","ABS")"),
              ElementsAre("ABS(type=f32,ne=[1,1,1,1])"));
  // It must be refused as a whole, and not run without its shape.
  EXPECT_THAT(texts_in("CPU;SOFT_MAX;type=f32;ne=[1;2;3;4];test"),
              ElementsAre("SOFT_MAX(type=f32;ne=[1;2;3;4])"));
}

TEST(CaseLog, FindsOpsWhoseKeysAreCapitals) {
  for (const char* log : {"CONV_3D(N=1,IC=3,s0=1): OK", R"("CPU","CONV_3D","N=1,IC=3,s0=1")"})
    EXPECT_THAT(texts_in(log), ElementsAre("CONV_3D(N=1,IC=3,s0=1)")) << log;
}

TEST(CaseLog, LeavesOrdinaryTextAlone) {
  for (const char* log :
       {"cur = ggml_soft_max(ctx, x);", "GGML_ASSERT(x == 1) failed", "rope(q, k);",
        "CUDA_CHECK(err = cudaMalloc(&p, n))", "y = torch.argmax(dim=-1)", "see soft_max() above",
        "SOFT_MAX (the fused one) is slow", "ggml_vk: MUL_MAT m=4096 n=1 k=4096: 32 x 20 us",
        "system_info: n_threads = 4 | CUDA : ARCHS = 890 | AVX = 1 |", "10:00 | INFO | lr=0.1",
        "node #  5 (   MUL_MAT):  Qcur-0 (  16K) [CUDA0]", "WARNING (code=3)", "MUL_MAT(...): yes",
        "cmake -DGGML_CUDA=ON -DX=a,b=c", "Namespace(type='x', n=1)"}) {
    EXPECT_THAT(texts_in(log), IsEmpty()) << log;
  }
}

TEST(CaseText, TakesNamesInEitherCase) {
  EXPECT_EQ(case_text(parse_case("mul_mat (type_a=Q4_K,type_b=F32,M=3,k=256)")),
            case_text(parse_case("MUL_MAT(type_a=q4_K,m=3,k=256)")));
  EXPECT_EQ(parse_case("FLASH_ATTN_EXT(type_KV=Q8_0)").get<FlashAttnExt>()->type_v.name, "q8_0");
}

TEST(CaseText, KnowsThatOldLogsOfLatentAttentionShareTheirKeys) {
  const auto is_view = [](const std::string& sizes, const std::string& rest) {
    const Case subject = parse_case(
        "FLASH_ATTN_EXT(" + sizes +
        ",nh=1,nr23=[20,1],kv=113,nb=1,mask=1,sinks=0,max_bias=0.000000,logit_softcap=0.000000,"
        "prec=f32,permute=[0,1,2,3]," +
        rest + ")");
    EXPECT_EQ(case_text(parse_case(case_text(subject))), case_text(subject));
    return subject.get<FlashAttnExt>()->v_is_view_of_k;
  };
  EXPECT_TRUE(is_view("hsk=576,hsv=512", "type_KV=f16"));
  EXPECT_TRUE(is_view("hsk=576,hsv=512", "type_K=q8_0,type_V=q8_0,kv_view=1"));
  EXPECT_FALSE(is_view("hsk=576,hsv=512", "type_K=q8_0,type_V=f16"));
  EXPECT_FALSE(is_view("hsk=576,hsv=512", "type_K=f16,type_V=f16,kv_view=1,v_is_view_of_k=0"));
  EXPECT_FALSE(is_view("hsk=320,hsv=256", "type_KV=f16"));
  const std::string released = "FLASH_ATTN_EXT(hsk=576,hsv=512,nh=1,nr23=[20,1],kv=113,nb=1)";
  EXPECT_EQ(case_text(parse_case(released)), released);
}

}  // namespace test_ops
