#pragma once

#include "ops/reduction/rms_norm.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

Limits error_limits(const RmsNorm& op, const Sample& sample, const Values& expected,
                    const Contract& contract);

}  // namespace test_ops
