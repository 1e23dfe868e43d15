#pragma once

#include "cuda/shared_with_cpu/operand.hpp"

namespace test_ops::kernels {

struct CountEqualCall {
  const void* left = nullptr;
  const void* right = nullptr;
  int64_t* out = nullptr;
  /// Integers, or rows of floats.
  int64_t count = 0;
  /// The length of a row of floats; 0 for integers.
  int64_t lanes = 0;
};

}  // namespace test_ops::kernels
