#pragma once

#include "cuda/shared_with_cpu/operand.hpp"

namespace test_ops::kernels {

/// The base-2 logarithm of a head's ALiBi slope.
TEST_OPS_SHARED float alibi_log_slope(float max_bias, int64_t head, int64_t heads) {
  int64_t whole = 1;
  while (2 * whole <= heads) whole *= 2;
  const int64_t half_steps = head < whole ? 2 * head + 2 : 2 * (head - whole) + 1;
  return -max_bias * static_cast<float>(half_steps) / static_cast<float>(2 * whole);
}

/// All tensors are dense. `out` may be `logits`.
struct SoftMaxCall {
  const float* logits = nullptr;
  const uint8_t* mask = nullptr;
  const float* sinks = nullptr;
  float* out = nullptr;
  Format mask_format = Format::f32;
  int64_t lanes = 1;
  int64_t rows = 1;
  int64_t heads = 1;
  int64_t batches = 1;
  int64_t mask_heads = 1;
  int64_t mask_batches = 1;
  float scale = 1;
  float max_bias = 0;

  TEST_OPS_SHARED int64_t all_rows() const { return rows * heads * batches; }
  TEST_OPS_SHARED int64_t head_of(int64_t row) const { return row / rows % heads; }

  /// The index of the mask's first value for a row.
  TEST_OPS_SHARED int64_t mask_start(int64_t row) const {
    const int64_t batch = row / rows / heads % mask_batches;
    return ((batch * mask_heads + head_of(row) % mask_heads) * rows + row % rows) * lanes;
  }

  TEST_OPS_SHARED float log_slope(int64_t head) const {
    return alibi_log_slope(max_bias, head, heads);
  }
};

}  // namespace test_ops::kernels
