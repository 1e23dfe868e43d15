#pragma once

#include "cuda/shared_with_cpu/operand.hpp"

namespace test_ops::kernels {

struct ArgmaxCall {
  const float* values = nullptr;
  int32_t* out = nullptr;
  int64_t lanes = 1;
  int64_t rows = 1;
};

}  // namespace test_ops::kernels
