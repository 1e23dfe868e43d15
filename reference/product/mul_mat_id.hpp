#pragma once

#include "ops/product/mul_mat_id.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// MUL_MAT's reference, for each expert.
Values reference(const RoutedProduct& product, ReferenceMode mode);
bool confirms(const RoutedProduct& product, int64_t index, double value);

/// Puts the outputs of one expert's product in their columns of `all`.
void scatter_columns(const Values& some, std::span<const int64_t> columns, Values& all);

}  // namespace test_ops
