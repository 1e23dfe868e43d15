// The keys and operands that came with ggml 1.0.
#include "ops/attention/sparse_masks.hpp"
#include "ops/cases/case_text.hpp"
#include "tests/drawn_sample.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

using LaterKeys = GgmlTest;

TEST_F(LaterKeys, LinesOfThePeersLogAreReadAndJudged) {
  const Ran ran = jsonl(ggml + "-b CPU --data exact --cases " SOURCE_DIR "/tests/ops/ggml-1.0.log");
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_GE(ran.first("summary")["passed"], 31);
  EXPECT_EQ(ran.first("summary")["unsupported"], 0);
}

TEST(LaterNames, TheFusedProductHasTwo) {
  EXPECT_EQ(case_text(parse_case("MUL_MAT_FUSION(glu_op=6,skip=0)")),
            case_text(parse_case("MUL_MAT_VEC_FUSION(glu_op=6)")));
}

std::vector<Values> rows_of_input(const DrawnSample& drawn, size_t input) {
  const Tensor& tensor = drawn.sample.input(input);
  std::vector rows(tensor.rows(), Values(tensor.shape[0]));
  for (int64_t row = 0; row < tensor.rows(); ++row)
    read_values(drawn.codecs, tensor, row, rows[row]);
  return rows;
}

TEST(DrawnMasks, KeepWhatAttentionIsPromised) {
  const std::string graph =
      "GRAPH(q=f32[8,1,1,6],k=f16[8,50],v=f16[8,50],m=f16[40,1,1,6],unused=f32[1],r=i32[40,6],"
      "y=flash_attn_ext[q,k,v,m,unused,r,n_kv_max=9])";
  for (const std::string& text :
       {graph,
        std::string(
            "FLASH_ATTN_EXT(hsk=8,hsv=8,nh=1,nr23=[1,6],kv=40,nb=1,n_kv_max=9,n_cells=50)")}) {
    for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
      SCOPED_TRACE(text);
      const DrawnSample drawn(text, {profile});
      const std::vector<Values> mask = rows_of_input(drawn, 3);
      const std::vector<Values> lists = rows_of_input(drawn, 5);
      int64_t padding = 0;
      for (size_t row = 0; row < mask.size(); ++row) {
        const auto open = open_columns(std::vector<float>(mask[row].begin(), mask[row].end()));
        EXPECT_THAT(open.size(), testing::AllOf(testing::Ge(1), testing::Le(9)));
        EXPECT_THAT(lists[row], testing::Each(testing::AllOf(testing::Ge(-1), testing::Lt(50))));
        for (const int64_t column : open) EXPECT_GE(lists[row][column], 0);
        padding += std::ranges::count(lists[row], -1);
      }
      EXPECT_GT(padding, 0);
    }
  }
}

TEST(DrawnIds, AreSkippedOnlyIfAllTheirReadersTakeThat) {
  const std::string product = "GRAPH(i=i32[2],w=f32[8,3,4],x=f32[8],y=mul_mat_id[w,x,i,skip=1]";
  EXPECT_THAT(rows_of_input(DrawnSample(product + ")"), 0)[0], testing::Contains(-1));
  EXPECT_THAT(rows_of_input(DrawnSample(product + ",t=f32[2,4],z=get_rows[t,i])"), 0)[0],
              testing::Each(testing::Ge(0)));
}

}  // namespace
}  // namespace test_ops
