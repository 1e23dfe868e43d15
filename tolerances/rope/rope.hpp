#pragma once

#include "ops/rope/rope.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

Limits error_limits(const Rope& op, const Sample& sample, const Values& expected,
                    const Contract& contract);

}  // namespace test_ops
