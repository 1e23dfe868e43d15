#include <rapidcheck.h>
#include <numeric>

#include "ops/cases/case_text.hpp"
#include "ops/memory/tiling.hpp"
#include "reference/tile.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

std::string tile_text(const std::string& text) {
  const std::optional<Case> tile = tile_of(parse_case(text), Codecs());
  return tile ? case_text(*tile) : "none";
}

TEST(Tiling, AnyPartOfAViewHoldsTheTilesElements) {
  EXPECT_TRUE(rc::check([] {
    Shape order{0, 1, 2, 3};
    Shape shape{};
    Shape period{};
    Shape room{};
    for (size_t i = 0; i < shape.size(); ++i) {
      std::swap(order[i], order[*rc::gen::inRange<size_t>(0, i + 1)]);
      shape[i] = *rc::gen::inRange<int64_t>(1, 8);
      period[i] = *rc::gen::inRange<int64_t>(1, shape[i] + 1);
      room[i] = shape[i] + *rc::gen::inRange<int64_t>(0, 2);
    }
    Graph graph;
    const View whole = graph.add_permuted("whole", Type{}, room, shape, order);
    const View tile = graph.add_permuted("tile", Type{}, period, period, order);
    std::vector<uint32_t> small(tile.layout.elements());
    std::iota(small.begin(), small.end(), 1);
    std::vector<uint32_t> got(graph.storages[0].layout.elements());
    std::vector<uint32_t> expected = got;
    const auto index_in = [](const Layout& layout, const Shape& at) {
      int64_t offset = 0;
      for (size_t i = 0; i < at.size(); ++i) offset += at[i] % layout.shape[i] * layout.strides[i];
      return offset / 4;
    };
    for (int64_t i = 0; i < whole.layout.elements(); ++i) {
      const Shape at = coordinates(whole.layout.shape, i);
      expected[index_in(whole.layout, at)] = small[index_in(tile.layout, at)];
    }
    const size_t step = *rc::gen::inRange<size_t>(1, 40);
    for (size_t begin = 0; begin < got.size(); begin += step) {
      const auto part = std::span(got).subspan(begin, std::min(step, got.size() - begin));
      repeat_tensor(whole, tile, reinterpret_cast<const std::byte*>(small.data()),
                    {0, static_cast<int64_t>(4 * begin), std::as_writable_bytes(part)});
    }
    RC_ASSERT(got == expected);
  }));
}

TEST(Tiling, ShrinksOnlyTheSizesAlongWhichOutputsRepeat) {
  EXPECT_THAT(tile_text("MUL_MAT(type_a=q4_0,m=100000,n=100000,k=4096)"), HasSubstr("k=4096"));
  EXPECT_THAT(tile_text("SOFT_MAX(ne=[100000,100000,1,1])"), HasSubstr("ne=[100000,"));
  EXPECT_THAT(tile_text("RMS_NORM(ne=[100000,100000,2,2],v=1)"), HasSubstr("ne=[100000,"));
  EXPECT_THAT(tile_text("CPY(ne_src=[7,5,3,2],permute_dst=[2,1,0,3])"), Not(HasSubstr("[7,3,")));
  // Each head has a slope of its own.
  EXPECT_THAT(tile_text("SOFT_MAX(ne=[999,999,999,1],mask=1,max_bias=8)"), HasSubstr(",999,1]"));
  EXPECT_THAT(tile_text("GET_ROWS(n=100000,m=999,r=100000)"), HasSubstr("m=999,"));
  EXPECT_EQ(tile_text("DIAG_MASK_INF(ne=[40000,40000,1,1],n_past=30000)"), "none");
  EXPECT_EQ(tile_text("SUM(ne=[40000,40000,1,1])"), "none");
}

TEST(Tiling, TheHostHoldsLittleOfAnyAttention) {
  const Case huge = parse_case(
      "FLASH_ATTN_EXT(hsk=192,hsv=128,nh=4,nr23=[16,1],kv=1048576,nb=8192,permute=[0,2,1,3])");
  EXPECT_TRUE(is_too_large_to_draw(huge));
  EXPECT_LT(graph_of(tile_of(huge, Codecs()).value()).bytes(), 64 << 20);
}

class TiledRows : public ProgramTest {
 protected:
  Record result_of(const std::string& modes, int row = 0) const {
    return shell(
               fmt::format(
                   "MODE=device,{} SPOILT_ROW={} test-ops -b 'plugin:{}/tests/libunruly.so' --case "
                   "'SOFT_MAX(ne=[40,20011,1,1])' --data tiled --seed 1 --output jsonl",
                   modes, row, PROGRAM_DIR))
        .first("result");
  }
};

TEST_F(TiledRows, OneWrongRowFailsInAnyCopyAndAmidRounding) {
  for (const int row : {0, 12345, 20010}) {
    EXPECT_EQ(result_of("noisy,row-off", row)["kind"], "mismatch") << row;
  }
  EXPECT_EQ(result_of("row-nan", 19000)["kind"], "non-finite");
  EXPECT_EQ(result_of("row-of-input", 19000)["reason"], "changed input 'x' at byte 3040002");
  EXPECT_EQ(result_of("row-past-end")["kind"], "stray-write");
}

TEST_F(TiledRows, TheRecordSaysIfOnlySomeCopiesMetTheReference) {
  const Record alike = result_of("");
  EXPECT_EQ(alike["status"], "pass");
  EXPECT_FALSE(alike.contains("judged_share"));
  const Record noisy = result_of("noisy");
  EXPECT_EQ(noisy["status"], "pass");
  EXPECT_LT(noisy["judged_share"], 1);
  EXPECT_EQ(noisy["inputs"], alike["inputs"]);
}

TEST_F(TiledRows, ATileThatOnlySeemedToFitFailsNoKernel) {
  const std::string arguments = "-b faulty:none --data tiled --seed 1 --samples 20";
  const Record summary =
      jsonl(arguments + " --case 'L2_NORM(ne=[4,1,1,1],eps=8)'").first("summary");
  EXPECT_EQ(summary["failed"], 0);
  EXPECT_GT(summary["unsupported"], 0);
}

TEST_F(TiledRows, CannotBeDumped) {
  expect_refusal("-b cpu --data tiled --dump out" + small_case, "never whole on the host");
}

using TiledOnGgml = GgmlTest;

TEST_F(TiledOnGgml, TheQuickSuiteFindsOnlyTheKnownFaults) {
  const Record summary =
      jsonl(ggml + "-b CPU --suite quick --data tiled --seed 1 --known " SOURCE_DIR
                   "/tolerances/known-ggml.toml")
          .first("summary");
  EXPECT_EQ(summary["exit"], 0);
  EXPECT_GT(summary["passed"], 1000);
}

TEST_F(TiledOnGgml, ALongContextIsSpreadUnderItsMask) {
  const Record result =
      jsonl(ggml +
            "-b CPU --case 'FLASH_ATTN_EXT(hsk=64,hsv=64,nh=1,nr23=[16,1],kv=400000,nb=3)' --data "
            "tiled")
          .first("result");
  EXPECT_EQ(result["status"], "pass");
  EXPECT_THAT(result["tile"], HasSubstr("kv=8448"));
}

TEST_F(TiledOnGgml, ACaseOfGigabytesGetsItByDefault) {
  const std::vector<Record> results =
      jsonl(ggml + "-b CPU --case 'SCALE(ne=[4096,70001,1,1])'").records("result");
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0]["data"], "tiled");
  EXPECT_EQ(results[0]["status"], "pass");
}

}  // namespace
}  // namespace test_ops
