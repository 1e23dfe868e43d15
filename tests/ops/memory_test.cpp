#include <fmt/core.h>
#include <gmock/gmock.h>

#include "harness/samples/guarded_image.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/memory/staging.hpp"
#include "reference/copies.hpp"

namespace test_ops {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// A case's inputs, from a key that its text has no part in.
struct DrawnUnderOneKey {
  explicit DrawnUnderOneKey(const Case& subject) : arena(graph_of(subject), {}, 1), image(arena) {
    generate_inputs(subject, sample());
  }

  Sample sample() const { return {image.operands(0), codecs, {Profile::hard, 0}, 7}; }
  Values input(size_t index) const { return read_outputs({sample().input(index)}, codecs); }

  Codecs codecs;
  Arena arena;
  GuardedImage image;
};

TEST(MemoryKey, MovesTheValuesOfAnInputAndChangesNone) {
  for (const std::string text :
       {"CONT(ne=[7,5,3,2],permute=[0,1,2,3]", "GET_ROWS(type=q4_0,n=64,be1=3,be2=2"}) {
    const Values usual = DrawnUnderOneKey(parse_case(text + ")")).input(0);
    for (const char* kind :
         {"shifted", "row_gaps", "batch_gaps", "sliced", "permuted", "rotated"}) {
      const DrawnUnderOneKey moved(parse_case(fmt::format("{},memory={})", text, kind)));
      const View& view = moved.arena.graph.inputs[0].value();
      EXPECT_TRUE(view.offset > 0 || !view.layout.is_dense()) << kind;
      EXPECT_EQ(moved.input(0), usual) << kind;
    }
  }
}

TEST(MemoryKey, ASliceOfATransposedMatrixHasGapsBetweenItsColumns) {
  const View view =
      graph_of(parse_case("DUP(ne=[7,5,1,1],memory=sliced_transposed)")).inputs[0].value();
  EXPECT_EQ(view.offset, 4);
  EXPECT_EQ(view.layout.strides[0], 4 * (5 + 3));
  EXPECT_EQ(view.layout.strides[1], 4);
}

TEST(MemoryKey, DrawsNothingPastAStorageThatItHasCutShort) {
  const DrawnUnderOneKey drawn(
      parse_case("MUL_MAT_ID(n_mats=4,n_used=3,m=3,n=3,k=32,memory=row_gaps,memory_of=2)"));
  const Tensor ids = drawn.sample().input(2);
  EXPECT_EQ(load<uint32_t>(ids.data + ids.extent()), poison);
}

TEST(MemoryKey, SaysWhyAnOpDoesNotTakeIt) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"SOFT_MAX(memory=row_gaps)", "x: it must be dense"},
           {"SOFT_MAX(memory=shifted,memory_of=1)", "memory_of must be the number of an input"},
           {"ADD(memory_of=1)", "memory_of needs a value for memory"},
           {"ADD(memory=row_gaps,memory_of=2)", "ADD chooses the memory of its result"},
           {"ADD(memory=row_gap)", "ROW_GAPS"},
           {"ADD(memory=99)", "memory must be one of"},
           {"ADD(memory=far,grad)", "a gradient takes only the usual memory"},
           {"ADD(ne=[9,1,1,1],memory=far)", "several rows"},
           {"SUM(memory=last)", "its result does not grow"}}) {
    const std::string& own = text;
    EXPECT_THAT([&] { parse_case(own); }, ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  }
}

TEST(MemoryKey, AFarTensorEndsPastEachNarrowOffsetAndStaysSmallOnTheHost) {
  for (const char* type : {"f32", "f16", "q4_0", "q6_K"}) {
    const Graph graph =
        graph_of(parse_case(fmt::format("GET_ROWS(type={},n=256,m=9,memory=far)", type)));
    const Layout& table = graph.on_device().nodes[0].layout(0);
    const int64_t last = table.row_offset(8);
    EXPECT_GT(last, int64_t{1} << 32) << type;
    EXPECT_GT(last / table.type.block_bytes * table.type.block_size, int64_t{1} << 31) << type;
    EXPECT_LT(table.strides[1], int64_t{1} << 31) << type;
    EXPECT_EQ(graph.staging->pieces.back().device_offset, last) << type;
    EXPECT_LT(graph.bytes(), 1 << 14) << type;
  }
}

TEST(MemoryKey, AFartherTensorEndsPastAnUnsignedOffsetToo) {
  for (const char* type : {"f32", "f16", "q4_0"}) {
    const Graph graph =
        graph_of(parse_case(fmt::format("GET_ROWS(type={},n=256,m=9,memory=farther)", type)));
    const Layout& table = graph.on_device().nodes[0].layout(0);
    EXPECT_GT(table.row_offset(8), table.type.bytes(int64_t{1} << 32)) << type;
  }
}

TEST(MemoryKey, TheLastCopyIsJudgedOnlyIfItStandsAlone) {
  const auto stands_alone = [](const char* text) {
    const DrawnUnderOneKey drawn(parse_case(text));
    EXPECT_GT(drawn.arena.graph.on_device().nodes[0].layout(0).elements(), narrow_offset_end);
    return last_copy_stands_alone(drawn.arena.graph, drawn.sample());
  };
  EXPECT_TRUE(stands_alone("RMS_NORM(ne=[64,5,1,1],memory=last)"));
  EXPECT_TRUE(stands_alone("ADD(ne=[64,5,3,1],memory=last)"));
  EXPECT_FALSE(stands_alone("SOFT_MAX(ne=[64,1,1,1],memory=last)"));
  EXPECT_FALSE(stands_alone("DIAG_MASK_INF(ne=[64,5,1,1],memory=last)"));
}

}  // namespace
}  // namespace test_ops
