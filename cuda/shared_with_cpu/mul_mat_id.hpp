#pragma once

#include "cuda/shared_with_cpu/operand.hpp"

namespace test_ops::kernels {

/// A column of the output is one slot of one token. Operands have adjacent elements.
struct MulMatIdCall {
  /// A batch for each expert.
  Operand weights;
  /// A row for each slot, or a row stride of 0; a batch for each token.
  Operand activations;
  /// Null where each token has the expert of its own number.
  const int32_t* ids = nullptr;
  int64_t ids_per_token = 0;
  float* out = nullptr;
  int64_t m = 1;
  int64_t k = 1;
  int64_t experts = 1;
  int64_t slots = 1;
  int64_t tokens = 1;

  TEST_OPS_SHARED int64_t columns() const { return slots * tokens; }

  TEST_OPS_SHARED int64_t expert_of(int64_t column) const {
    return ids == nullptr ? column / slots : ids[column / slots * ids_per_token + column % slots];
  }

  TEST_OPS_SHARED const uint8_t* activations_of(int64_t column) const {
    return activations.at(column % slots, column / slots, 0);
  }
};

}  // namespace test_ops::kernels
