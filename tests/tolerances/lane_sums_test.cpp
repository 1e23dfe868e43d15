#include "tolerances/attention/lane_sums.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

namespace test_ops {

TEST(LaneSums, AreRightToSixDigitsAtAnyScale) {
  const std::array powers = {-450, -150, -120, -64, -33, -32, 0, 4, 14, 16, 60, 120};
  for (const LaneSums::Of what : {LaneSums::Of::values, LaneSums::Of::squares}) {
    LaneSums sums(what, 3, 2);
    for (const int of_values : std::span(powers).subspan(2)) {
      const double unit = std::ldexp(1.0, of_values);
      const Values values = {unit, 0, 3 * unit, 0, 0, -unit};
      sums.use_values(values);
      sums.start();
      for (const int power : powers) {
        const double factor = std::ldexp(1.1, power);
        sums.add(std::array{factor, 2 * factor, 3 * factor});
      }
      const Values& found = sums.finish();
      ASSERT_EQ(found.size(), 2 * powers.size());
      const bool squared = what == LaneSums::Of::squares;
      for (size_t i = 0; i < powers.size(); ++i) {
        const double scale = std::ldexp(1.1, powers[i]) * unit * (squared ? unit : 1);
        EXPECT_NEAR(found[2 * i] / scale, squared ? 19 : 7, 1e-5) << of_values << " " << powers[i];
        EXPECT_NEAR(found[2 * i + 1] / scale, squared ? 3 : -3, 1e-6);
      }
    }
  }
}

}  // namespace test_ops
