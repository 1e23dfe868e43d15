#pragma once

#include "ops/product/mul_mat.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// Worst-case limits for MUL_MAT on exact, one-hot columns. Each output is one product, so there is
/// no sum in which errors could grow.
Limits single_product_limits(const MulMat& op, const Sample& sample, const Contract& contract);

}  // namespace test_ops
