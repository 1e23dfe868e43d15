#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define TEST_OPS_SHARED __host__ __device__ __forceinline__
#else
#define TEST_OPS_SHARED inline
#endif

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
template <typename Byte>
struct Strided {
  Format format = Format::f32;
  Byte* data = nullptr;
  int64_t element = 0;
  int64_t row = 0;
  int64_t batch = 0;
  int64_t outer_batch = 0;

  TEST_OPS_SHARED Byte* at(int64_t i1, int64_t i2, int64_t i3) const {
    return data + i1 * row + i2 * batch + i3 * outer_batch;
  }
};

using Operand = Strided<const uint8_t>;
using Destination = Strided<uint8_t>;

/// Dimensions 1 to 3 of a tensor, through which its rows are counted.
struct RowGrid {
  int64_t rows = 1;
  int64_t batches = 1;
  int64_t outer_batches = 1;

  TEST_OPS_SHARED int64_t count() const { return rows * batches * outer_batches; }
  TEST_OPS_SHARED int64_t batch_of(int64_t index) const { return index / rows % batches; }
  TEST_OPS_SHARED int64_t outer_batch_of(int64_t index) const { return index / rows / batches; }

  template <typename Byte>
  TEST_OPS_SHARED Byte* row(const Strided<Byte>& tensor, int64_t index) const {
    return tensor.at(index % rows, batch_of(index), outer_batch_of(index));
  }
};

}  // namespace test_ops::kernels
