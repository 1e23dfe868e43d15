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
  EXPECT_FALSE(image.find_stray_write(0));
  EXPECT_EQ(image.unwritten_outputs(0), 0);

  std::copy_n(out.row(1) - 2, 2, out.row(1) + 2);
  EXPECT_EQ(image.unwritten_outputs(0), 1);
  out.row(0)[4] = std::byte{0};
  EXPECT_EQ(image.find_stray_write(0).value().reason, "changed input 'x' at byte 8");
}

}  // namespace test_ops
