#pragma once

#include <cmath>

#include "cuda/shared_with_cpu/numbers.hpp"
#include "cuda/shared_with_cpu/soft_max.hpp"

namespace test_ops::kernels {

/// Where one query's tensors lie.
struct QueryCoordinates {
  const float* query;
  const uint8_t* keys;
  const uint8_t* values;
  /// Of f16; null if there is none.
  const uint8_t* mask;
  float* out;
  int64_t out_row;
  float slope;
  float sink;
};

/// The maximum and the sum of a soft-max that meets its logits one by one.
struct RunningSoftMax {
  // Finite, so that masked keys before the first open one give no NaN.
  float maximum = -3e38F;
  float sum = 0;
  /// What the last logit makes of the terms before it, and its own weight.
  float kept = 1;
  float weight = 0;

  TEST_OPS_SHARED void add(float logit) {
    const float larger = fmaxf(maximum, logit);
    kept = expf(maximum - larger);
    weight = expf(logit - larger);
    maximum = larger;
    sum = sum * kept + weight;
  }

  /// Returns the factor that turns the weighted sums into the output.
  TEST_OPS_SHARED float finish(float sink) {
    add(sink);
    return sum == 0 ? 0 : kept / sum;
  }
};

/// Rows have adjacent elements. The mask and the output are dense.
struct AttentionCall {
  Operand queries;
  Operand keys;
  Operand values;
  const uint8_t* mask = nullptr;
  const float* sinks = nullptr;
  float* out = nullptr;
  /// Queries, their heads, and batches.
  RowGrid grid;
  /// Consecutive heads that share their keys and values.
  int64_t sharing = 1;
  int64_t context = 1;
  int64_t key_size = 1;
  int64_t value_size = 1;
  float scale = 1;
  float max_bias = 0;
  float softcap = 0;

  TEST_OPS_SHARED QueryCoordinates locate(int64_t row) const {
    QueryCoordinates at = locate(row % grid.rows, grid.batch_of(row), grid.outer_batch_of(row));
    at.sink = sink_of(at.out_row);
    return at;
  }

  TEST_OPS_SHARED float sink_of(int64_t out_row) const {
    return sinks == nullptr ? -INFINITY : sinks[out_row % grid.batches];
  }

  /// All but the sink, so that it reads no memory.
  TEST_OPS_SHARED QueryCoordinates locate(int64_t query, int64_t head, int64_t batch) const {
    const int64_t token = batch * grid.rows + query;
    const int64_t out_row = token * grid.batches + head;
    return {reinterpret_cast<const float*>(queries.at(query, head, batch)),
            keys.at(0, head / sharing, batch),
            values.at(0, head / sharing, batch),
            mask == nullptr ? nullptr : mask + 2 * token * context,
            out + out_row * value_size,
            out_row,
            max_bias == 0 ? 1 : exp2f(alibi_log_slope(max_bias, head, grid.batches)),
            -INFINITY};
  }

  TEST_OPS_SHARED float score(float dot) const {
    return softcap == 0 ? scale * dot : softcap * tanhf(scale * dot / softcap);
  }

  TEST_OPS_SHARED float logit(const QueryCoordinates& at, int64_t key, float dot) const {
    return at.mask == nullptr ? score(dot) : score(dot) + at.slope * read_half(at.mask + 2 * key);
  }
};

}  // namespace test_ops::kernels
