#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/drawn_sample.hpp"

namespace test_ops {

TEST(GuardedImage, AnOpInPlaceOnAViewMayWriteOnlyThatView) {
  const DrawnSample drawn("ROPE(type=f16,ne_a=[2,2,1,1],n_dims=2,v=2,inplace=1)");
  const GuardedImage& image = drawn.image;
  std::ranges::copy(image.before(1), image.after(1).begin());
  const Tensor out = drawn.arena.operands(image.after(1).data(), 0).output();
  drawn.codecs.write_row(out, 0, std::array{1.F, 2.F});
  drawn.codecs.write_row(out, 1, std::array{3.F, 4.F});
  EXPECT_EQ(image.output(0, drawn.codecs), (Values{1, 2, 3, 4}));
  EXPECT_TRUE(image.stray_writes(0).empty());
  EXPECT_EQ(image.unwritten_outputs(0), 0);

  store<uint16_t>(out.row(1) + 2, poison >> 16);
  EXPECT_EQ(image.unwritten_outputs(0), 1);
  out.row(0)[4] = std::byte{0};
  EXPECT_EQ(image.stray_writes(0).at(0).reason, "changed input 'x' at byte 8");
}

TEST(GuardedImage, AnOverrunShowsThoughItComputesOnPoison) {
  // The bit that arithmetic sets in a NaN, within the last two bytes of an element.
  for (const auto& [type, quiet] : {std::pair{"f32", 0x40}, {"f16", 0x200}, {"bf16", 0x40}}) {
    for (const bool in_place : {false, true}) {
      for (const int64_t lane : {-1, 37, 38}) {
        const DrawnSample drawn(std::string("SQR(ne=[37,1,1,1],type=") + type +
                                (in_place ? ",inplace=1)" : ")"));
        SCOPED_TRACE(case_text(drawn.subject));
        std::ranges::copy(drawn.image.before(1), drawn.image.after(1).begin());
        ASSERT_TRUE(drawn.image.stray_writes(0).empty());
        const Operands after = drawn.image.computed(0);
        const int64_t size = after.output().strides[0];
        std::byte* target = after.output().data + lane * size;
        std::memmove(target, after.inputs[0].data + lane * size, size);
        if (in_place) store<uint16_t>(target + size - 2, load<uint16_t>(target + size - 2) | quiet);
        EXPECT_EQ(drawn.image.stray_writes(0).at(0).kind, "stray-write");
      }
    }
  }
}

TEST(GuardedImage, AnOverrunIntoAGapShowsThoughItComputesOnPoison) {
  for (const auto& [type, quiet] : {std::pair{"f32", 0x40}, {"f16", 0x200}, {"bf16", 0x40}}) {
    for (const auto& [text, kind] :
         {std::pair{"SQR(ne=[37,2,1,1],type={0},v=1,inplace=1)", "input-changed"},
          {"CPY(type_src={0},type_dst={0},ne_src=[37,2,1,1],dst_alloc=[40,2,1,1])",
           "stray-write"}}) {
      const DrawnSample drawn(fmt::format(fmt::runtime(text), type));
      SCOPED_TRACE(case_text(drawn.subject));
      std::ranges::copy(drawn.image.before(1), drawn.image.after(1).begin());
      ASSERT_TRUE(drawn.image.stray_writes(0).empty());
      const Tensor out = drawn.image.computed(0).output();
      const int64_t size = out.strides[0];
      std::byte* last_half = out.data + 38 * size - 2;
      store<uint16_t>(last_half, load<uint16_t>(last_half) | quiet);
      EXPECT_EQ(drawn.image.stray_writes(0).at(0).kind, kind);
    }
  }
}

}  // namespace test_ops
