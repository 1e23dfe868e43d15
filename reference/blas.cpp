#include "reference/blas.hpp"

#include <cblas.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <vector>

// OpenBLAS's pool of buffers, which keeps what is freed.
extern "C" void* blas_memory_alloc(int position);
extern "C" void blas_memory_free(void* buffer);

namespace test_ops {
namespace {

/// The harness has its own threads, and a verdict must not depend on their number. This runs before
/// OpenBLAS's constructor, which would start a thread, with a buffer, for every core.
[[gnu::constructor(101)]] void ask_for_one_blas_thread() {
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
}

void use_one_thread() {
  [[maybe_unused]] static const bool done = (openblas_set_num_threads(1), true);
}

blasint blas_size(int64_t value) {
  return static_cast<blasint>(value);
}

template <typename Number, typename Gemm, typename Gemv>
void call_blas(Gemm gemm, Gemv gemv, RowsView<Number> a, RowsView<Number> b, int64_t length,
               Number* out) {
  use_one_thread();
  if (b.count == 1) {
    // GEMM would spend longer packing the rows than multiplying them.
    std::fill_n(out, a.count, 0);
    return gemv(CblasColMajor, CblasTrans, blas_size(length), blas_size(a.count), 1, a.data,
                blas_size(a.stride), b.data, 1, 1, out, 1);
  }
  gemm(CblasColMajor, CblasTrans, CblasNoTrans, blas_size(a.count), blas_size(b.count),
       blas_size(length), 1, a.data, blas_size(a.stride), b.data, blas_size(b.stride), 0, out,
       blas_size(a.count));
}

template <typename Number, typename Gemm>
void mix_by(Gemm gemm, RowsView<Number> factors, std::span<const Number> rows, Number* out) {
  use_one_thread();
  const blasint terms = blas_size(factors.stride);
  const blasint length = blas_size(std::ssize(rows) / terms);
  gemm(CblasColMajor, CblasNoTrans, CblasNoTrans, length, blas_size(factors.count), terms, 1,
       rows.data(), length, factors.data, terms, 0, out, length);
}

}  // namespace

void multiply_rows(RowsView<float> a, RowsView<float> b, int64_t length, float* out) {
  call_blas(cblas_sgemm, cblas_sgemv, a, b, length, out);
}

void multiply_rows(RowsView<double> a, RowsView<double> b, int64_t length, double* out) {
  call_blas(cblas_dgemm, cblas_dgemv, a, b, length, out);
}

void mix_rows(RowsView<float> factors, std::span<const float> rows, float* out) {
  mix_by(cblas_sgemm, factors, rows, out);
}

void mix_rows(RowsView<double> factors, std::span<const double> rows, double* out) {
  mix_by(cblas_dgemm, factors, rows, out);
}

void reserve_blas_buffers(int threads) {
  constexpr size_t buffer_bytes = 129 << 20;
  std::vector<void*> buffers;
  buffers.reserve(threads);
  while (std::ssize(buffers) < threads) {
    void* room =
        mmap(nullptr, buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) break;
    munmap(room, buffer_bytes);
    buffers.push_back(blas_memory_alloc(0));
  }
  std::ranges::for_each(buffers, blas_memory_free);
  if (std::ssize(buffers) == threads) return;
  throw std::runtime_error(fmt::format(
      "too little memory: the reference needs {} MiB of address space for OpenBLAS; raise "
      "`ulimit -v`{}",
      threads * buffer_bytes >> 20, threads > 1 ? ", or lower -j" : ""));
}

void configure_blas_for_children() {
#ifdef __x86_64__
  // On a processor newer than itself, OpenBLAS falls back to SSE3 kernels.
  if (std::string_view(openblas_get_corename()) != "Prescott") return;
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
  } else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    setenv("OPENBLAS_CORETYPE", "Haswell", 0);
  }
#endif
}

const char* blas_version() {
  return openblas_get_config();
}

}  // namespace test_ops
