#pragma once

#include "cuda/device.hpp"

// cuBLAS is loaded on first use. It is large, and the program must start where it is missing.
namespace test_ops::kernels {

std::shared_ptr<cublasContext> create_cublas(cudaStream_t stream);

/// Dense batches of dense rows.
struct GemmCall {
  Format format;
  const void* weights;
  const void* activations;
  float* out;
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batches;
};

/// Accumulates in f32.
void gemm(Device& device, const GemmCall& call);

}  // namespace test_ops::kernels
