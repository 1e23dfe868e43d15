#pragma once

#include "ops/rope/rope.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// Always in double.
Values reference(const Rope& op, const Sample& sample, ReferenceMode mode);

/// A pair's angle for each unit of position.
struct Frequency {
  /// Before fs and YaRN.
  double unscaled;
  double value;
};
std::vector<Frequency> rope_frequencies(const Rope& op, const Sample& sample);

double position_of(const Sample& sample, int64_t token);

}  // namespace test_ops
