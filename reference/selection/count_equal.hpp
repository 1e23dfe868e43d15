#pragma once

#include "ops/selection/count_equal.hpp"
#include "reference/values.hpp"

namespace test_ops {

Values reference(const CountEqual& op, const Sample& sample, ReferenceMode mode);

}  // namespace test_ops
