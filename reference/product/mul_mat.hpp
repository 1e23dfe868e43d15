#pragma once

#include <algorithm>

#include "ops/product/mul_mat.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// BLAS adds at most this many products, and the pieces are added in double. The reference's own
/// error then does not grow with k.
inline constexpr int64_t reference_chain = 256;

/// How many rows to dequantize at a time, so that they stay in cache.
inline int64_t rows_per_tile(const MulMat& op) {
  return std::min(op.m, std::clamp<int64_t>((1 << 16) / op.k, std::min<int64_t>(op.n, 64), 1024));
}

/// Calls `action(first, count)` for runs of columns, counted through the batches. Each run decodes
/// the weights again, so more rows want longer runs.
template <typename Action>
void for_each_column_tile(const MulMat& op, Action action) {
  const int64_t tile = std::clamp<int64_t>(std::max(4 * op.m, (1 << 16) / op.k), 8, 1024);
  for (int64_t batch = 0; batch < op.batches(); ++batch) {
    for (int64_t first = 0; first < op.n; first += tile)
      action(batch * op.n + first, std::min(tile, op.n - first));
  }
}

Values reference(const MulMat& op, const Sample& sample, ReferenceMode mode);

/// One output by a plain loop, and the sum of its products' magnitudes.
struct PlainDot {
  double value = 0;
  double magnitude = 0;
};
PlainDot plain_dot(const MulMat& op, const Sample& sample, int64_t index);

/// Whether a plain loop agrees with what BLAS gave for one output.
bool confirms(const MulMat& op, const Sample& sample, int64_t index, double value);

}  // namespace test_ops
