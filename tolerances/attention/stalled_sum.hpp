#pragma once

#include "reference/values.hpp"

namespace test_ops {

/// For each lane, how far a narrow running sum of weights times values may drift where it stalls.
/// A term below the sum's last bits is lost or rounded whole, and in a real cache long runs of keys
/// are alike, as in the silence of a recording, so that those errors have one sign. `values` has a
/// row for each weight, and `unit` is the most that one term's rounding changes a sum of 1.
Values drift_of_stalled_sum(std::span<const double> weights, const Values& values, double unit);

}  // namespace test_ops
