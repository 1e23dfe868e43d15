#include "reference/blas.hpp"

#include <cblas.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace test_ops {
namespace {

template <typename Number, typename Gemm, typename Gemv>
void call_blas(Gemm gemm, Gemv gemv, RowsView<Number> a, RowsView<Number> b, int64_t length,
               Number* out) {
  // The harness has its own threads, and a verdict must not depend on their number.
  [[maybe_unused]] static const bool single_threaded = (openblas_set_num_threads(1), true);
  const auto size = [](int64_t value) { return static_cast<blasint>(value); };
  if (b.count == 1) {
    // GEMM would spend longer packing the rows than multiplying them.
    std::fill_n(out, a.count, 0);
    return gemv(CblasColMajor, CblasTrans, size(length), size(a.count), 1, a.data, size(a.stride),
                b.data, 1, 1, out, 1);
  }
  gemm(CblasColMajor, CblasTrans, CblasNoTrans, size(a.count), size(b.count), size(length), 1,
       a.data, size(a.stride), b.data, size(b.stride), 0, out, size(a.count));
}

}  // namespace

void multiply_rows(RowsView<float> a, RowsView<float> b, int64_t length, float* out) {
  call_blas(cblas_sgemm, cblas_sgemv, a, b, length, out);
}

void multiply_rows(RowsView<double> a, RowsView<double> b, int64_t length, double* out) {
  call_blas(cblas_dgemm, cblas_dgemv, a, b, length, out);
}

void configure_blas_for_children() {
  // Otherwise each would start a thread for every core.
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
#ifdef __x86_64__
  // On a processor newer than itself, OpenBLAS falls back to SSE3 kernels.
  if (std::string_view(openblas_get_corename()) == "Prescott" && __builtin_cpu_supports("avx2") &&
      __builtin_cpu_supports("fma")) {
    setenv("OPENBLAS_CORETYPE", "Haswell", 0);
  }
#endif
}

const char* blas_version() {
  return openblas_get_config();
}

}  // namespace test_ops
