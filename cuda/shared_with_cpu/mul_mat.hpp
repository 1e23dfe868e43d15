#pragma once

#include "cuda/shared_with_cpu/operand.hpp"

namespace test_ops::kernels {

struct MulMatCall {
  Operand weights;
  Operand activations;
  /// Dense: m values for each of the n columns of each batch.
  float* out = nullptr;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  /// Of the activations and the output.
  int64_t batches = 1;
  int64_t outer_batches = 1;
  /// Consecutive batches that share their weights.
  int64_t sharing = 1;
  int64_t outer_sharing = 1;
  /// From a row's first byte to its last.
  int64_t weight_row_bytes = 0;
  /// The product is added to the output this many times over.
  int repeats = 1;
  bool f32_only = false;

  TEST_OPS_SHARED int64_t all_batches() const { return batches * outer_batches; }

  TEST_OPS_SHARED const uint8_t* weight_row(int64_t batch, int64_t row) const {
    const uint8_t* first = weights.data + row * weights.row;
    if (batch == 0) return first;
    return first + batch % batches / sharing * weights.batch +
           batch / batches / outer_sharing * weights.outer_batch;
  }

  const uint8_t* weights_end() const {
    return weight_row(all_batches() - 1, m - 1) + weight_row_bytes;
  }

  TEST_OPS_SHARED const uint8_t* column(int64_t batch, int64_t index) const {
    const uint8_t* first = activations.data + index * activations.row;
    if (batch == 0) return first;
    return first + batch % batches * activations.batch + batch / batches * activations.outer_batch;
  }
};

}  // namespace test_ops::kernels
