// Data for a function that test-ops does not know, drawn to look like an input that it was given.
#pragma once

#include "ops/data/sample.hpp"
#include "seeds/stream.hpp"

namespace test_ops {

/// What the drawn values keep of the given ones.
struct Lookalike {
  /// Of a row.
  int64_t length = 1;
  /// The root of their mean square.
  float size = 1;
  float lowest = 0;
  float highest = 0;
  /// What its type holds.
  float largest = 0;
  /// Whether equal values may be drawn on purpose.
  bool allows_ties = true;
};

/// Values of one sign keep it, and those within [0, 1] stay there. Takes `uniform`, `exact` and
/// `hard`.
void draw_lookalike(const Lookalike& given, Profile profile, Stream& stream,
                    std::span<float> values);

}  // namespace test_ops
