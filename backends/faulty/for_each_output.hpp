#pragma once

#include "backends/cpu/kernels.hpp"

namespace test_ops {

/// Calls `dot(row, column)` for each output, with the column widened to floats.
template <typename Dot>
void for_each_output(const kernels::MulMatCall& call, Dot dot) {
  std::vector<float> x(call.k);
  for (int64_t column = 0; column < call.n * call.all_batches(); ++column) {
    kernels::widen_row(call.activations, call.column(column / call.n, column % call.n), x);
    for (int64_t i = 0; i < call.m; ++i) {
      call.out[column * call.m + i] =
          static_cast<float>(call.repeats) *
          dot(call.weight_row(column / call.n, i), std::span<const float>(x));
    }
  }
}

}  // namespace test_ops
