#pragma once

#include "cuda/launch.hpp"
#include "cuda/shared_with_cpu/numbers.hpp"
#include "cuda/shared_with_cpu/unpack.hpp"

namespace test_ops::kernels {

/// A row of f16 weights times a column, by one thread. It is the way out where an activation is
/// past the range of f16, which makes each output of its column infinite or NaN.
__device__ inline float unrounded_dot(const MulMatCall& call, const uint8_t* weights,
                                      const uint8_t* column) {
  const Operand& activations = call.activations;
  double sum = 0;
#pragma unroll 1
  for (int64_t i = 0; i < call.k; ++i)
    sum += read_float(Format::f16, weights + 2 * i) *
           read_float(activations.format, column + i * activations.element);
  return static_cast<float>(sum);
}

}  // namespace test_ops::kernels
