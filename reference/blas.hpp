#pragma once

#include <cstdint>

namespace test_ops {

template <typename Number>
struct RowsView {
  const Number* data;
  int64_t count;
  int64_t stride;
};

/// out[j * a.count + i] = the dot product of row i of `a` and row j of `b`, on the calling thread.
void multiply_rows(RowsView<float> a, RowsView<float> b, int64_t length, float* out);
void multiply_rows(RowsView<double> a, RowsView<double> b, int64_t length, double* out);

const char* blas_version();

/// Sets the environment in which child processes start OpenBLAS.
void configure_blas_for_children();

}  // namespace test_ops
