#pragma once

#include "ops/product/mul_mat_vec_fusion.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

Limits error_limits(const MulMatVecFusion& op, const Sample& sample, const Values& expected,
                    const Contract& contract);

}  // namespace test_ops
