#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define TEST_OPS_SHARED __host__ __device__ __forceinline__
#else
#define TEST_OPS_SHARED inline
#endif

// The arguments of each kernel: raw pointers and shapes. The host kernels take them too.
namespace test_ops::kernels {

enum class Format {
  f32,
  f16,
  bf16,
  q4_0,
  q4_1,
  q5_0,
  q5_1,
  q8_0,
  q2_K,
  q3_K,
  q4_K,
  q5_K,
  q6_K,
  iq4_nl,
  iq4_xs,
  mxfp4,
  nvfp4,
  tq1_0,
  tq2_0,
  q1_0,
  q2_0
};

TEST_OPS_SHARED constexpr bool is_quantized(Format format) {
  return format > Format::bf16;
}

/// Strides are in bytes; `element` is from block to block.
struct Operand {
  Format format = Format::f32;
  const uint8_t* data = nullptr;
  int64_t element = 0;
  int64_t row = 0;
  int64_t batch = 0;
  int64_t outer_batch = 0;
};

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

  /// The base-2 logarithm of a head's ALiBi slope.
  TEST_OPS_SHARED float log_slope(int64_t head) const {
    int64_t whole = 1;
    while (2 * whole <= heads) whole *= 2;
    const int64_t half_steps = head < whole ? 2 * head + 2 : 2 * (head - whole) + 1;
    return -max_bias * static_cast<float>(half_steps) / static_cast<float>(2 * whole);
  }
};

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
