#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <stdexcept>

#include "cuda/plan.hpp"

struct cublasContext;

namespace test_ops::kernels {

/// After one of these the context may be unusable.
struct CudaError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws std::bad_alloc for lack of memory, and CudaError for anything else.
void check(cudaError_t status, const char* action);

/// Device memory that grows on demand, losing its contents.
class DeviceBuffer {
 public:
  template <typename Value = uint8_t>
  Value* reserve(size_t count) {
    return static_cast<Value*>(reserve_bytes(count * sizeof(Value)));
  }
  void release();

 private:
  void* reserve_bytes(size_t bytes);

  std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
  size_t capacity_ = 0;
};

/// One logical device: a stream and scratch memory on a GPU, and what the planner takes it for.
class Device {
 public:
  Device(int ordinal, DeviceTraits traits);

  void select() const;
  void synchronize() const;
  cudaStream_t stream() const { return stream_.get(); }
  const DeviceTraits& traits() const { return traits_; }
  cublasContext* cublas();

  /// Whether an op may ask for its weights while the one before it ends.
  bool reads_ahead = true;

  DeviceBuffer weight_scratch;
  DeviceBuffer activation_scratch;
  DeviceBuffer output_scratch;
  void release_scratch();

 private:
  int ordinal_;
  DeviceTraits traits_;
  std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream_{nullptr, cudaStreamDestroy};
  std::shared_ptr<cublasContext> cublas_;
};

}  // namespace test_ops::kernels
