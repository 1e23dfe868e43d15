#pragma once

#include <array>

#include "reference/bounded/bounded.hpp"

namespace test_ops {

/// While it lives, each operation on a variable is recorded with its slopes. One pass backward then
/// gives the exact derivative of a formula by every variable, and its limits.
class Tape {
 public:
  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  static Bounded variable(const Bounded& x) { return record(x, {}, {}); }
  /// Returns the result, with its step.
  static Bounded record(Bounded result, const Bounded& a, const Bounded& slope_by_a,
                        const Bounded& b = {}, const Bounded& slope_by_b = {});
  /// The derivative of `result` by each step. The bounds are those of a kernel that applies the
  /// chain rule, and adds its terms in any order.
  static BoundedRow derivatives(const Bounded& result, const Rounding* rounding);

 private:
  struct Link {
    int32_t step;
    double slope;
    double error;
  };

  /// The first is a stand-in for the constants.
  std::vector<std::array<Link, 2>> steps_{1};
};

/// For a function of one argument, whose slope is worked out only if it is needed.
template <typename Slope>
Bounded with_slope(const Bounded& result, const Bounded& x, Slope slope) {
  return x.step == 0 ? result : Tape::record(result, x, slope(untraced(x)));
}

}  // namespace test_ops
