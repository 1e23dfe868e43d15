#pragma once

#include "ops/selection/argmax.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// The first of each row's maxima.
Values reference(const Argmax& op, const Sample& sample, ReferenceMode mode);

/// Takes the backend's position wherever it holds a maximum too.
void settle_ties(const Argmax& op, const Sample& sample, const Values& got, Values& expected);

}  // namespace test_ops
