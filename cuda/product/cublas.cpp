#include "cuda/product/cublas.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <string>

namespace test_ops::kernels {
namespace {

template <typename Function>
Function* cublas_function(const char* name) {
  static void* const library =
      dlopen(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_NOW);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr) {
    throw CudaError("cannot load " + std::string(name) + " from libcublas.so." +
                    std::to_string(CUBLAS_VER_MAJOR));
  }
  return reinterpret_cast<Function*>(function);
}

void check_cublas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  throw CudaError(std::string(action) + ": " +
                  cublas_function<decltype(cublasGetStatusName)>("cublasGetStatusName")(status));
}

}  // namespace

std::shared_ptr<cublasContext> create_cublas(cudaStream_t stream) {
  cublasHandle_t handle = nullptr;
  check_cublas(cublas_function<decltype(cublasCreate_v2)>("cublasCreate_v2")(&handle),
               "cublasCreate");
  std::shared_ptr<cublasContext> owned(
      handle, cublas_function<decltype(cublasDestroy_v2)>("cublasDestroy_v2"));
  check_cublas(cublas_function<decltype(cublasSetStream_v2)>("cublasSetStream_v2")(handle, stream),
               "cublasSetStream");
  return owned;
}

void gemm(Device& device, const GemmCall& call) {
  static auto* const batched_gemm =
      cublas_function<decltype(cublasGemmStridedBatchedEx_64)>("cublasGemmStridedBatchedEx_64");
  const cudaDataType type = call.format == Format::f32   ? CUDA_R_32F
                            : call.format == Format::f16 ? CUDA_R_16F
                                                         : CUDA_R_16BF;
  const float one = 1;
  const float zero = 0;
  check_cublas(batched_gemm(device.cublas(), CUBLAS_OP_T, CUBLAS_OP_N, call.m, call.n, call.k, &one,
                            call.weights, type, call.k, call.k * call.m, call.activations, type,
                            call.k, call.k * call.n, &zero, call.out, CUDA_R_32F, call.m,
                            call.m * call.n, call.batches, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
               "cublasGemmStridedBatchedEx");
}

}  // namespace test_ops::kernels
