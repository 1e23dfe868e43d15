#pragma once

#include "ops/product/mul_mat_id.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// MUL_MAT's model, over the products of all the experts.
Limits error_limits(const RoutedProduct& product, const Values& expected, const Contract& contract);

}  // namespace test_ops
