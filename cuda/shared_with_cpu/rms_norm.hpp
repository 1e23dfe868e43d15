#pragma once

#include "cuda/shared_with_cpu/operand.hpp"

namespace test_ops::kernels {

/// Rows of adjacent f32 values. `out` may be `values`.
struct RmsNormCall {
  Operand values;
  Destination out;
  RowGrid grid;
  int64_t lanes = 1;
  float eps = 0;
};

}  // namespace test_ops::kernels
