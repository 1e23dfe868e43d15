#pragma once

#include <cstdint>
#include <span>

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

/// Row j of `out` = the sum of the dense `rows`, each times its entry in row j of the dense
/// `factors`.
void mix_rows(RowsView<float> factors, std::span<const float> rows, float* out);
void mix_rows(RowsView<double> factors, std::span<const double> rows, double* out);

/// OpenBLAS retries for ever when it cannot map a buffer, so this takes them all beforehand, for
/// that many threads at once. Throws std::runtime_error if there is no room.
void reserve_blas_buffers(int threads);

const char* blas_version();

/// Sets the environment in which child processes start OpenBLAS.
void configure_blas_for_children();

}  // namespace test_ops
