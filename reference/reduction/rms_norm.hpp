#pragma once

#include "ops/reduction/rms_norm.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// Always in double.
Values reference(const RmsNorm& op, const Sample& sample, ReferenceMode mode);

}  // namespace test_ops
