#pragma once

#include <span>

#include "ops/tensor/type.hpp"

namespace test_ops {

/// Gives Q(x) - x, where Q rounds a column to 4-bit floats (E2M1) as Blackwell's kernel for these
/// weights does. Returns false, and leaves `residual` alone, for weights that have no such kernel.
bool fp4_residual(const Type& weights, std::span<const float> x, std::span<float> residual);

}  // namespace test_ops
