#include "cuda/device.hpp"

#include <string>

#include "cuda/product/cublas.hpp"

namespace test_ops::kernels {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // Clears the error if it is not a sticky one.
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw CudaError(std::string(action) + ": " + cudaGetErrorString(status) + " (" +
                  cudaGetErrorName(status) + ")");
}

void DeviceBuffer::release() {
  capacity_ = 0;
  check(cudaFree(memory_.release()), "cudaFree");
}

void* DeviceBuffer::reserve_bytes(size_t bytes) {
  if (bytes > capacity_) {
    release();
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "cudaMalloc");
    memory_.reset(memory);
    capacity_ = bytes;
  }
  return memory_.get();
}

Device::Device(int ordinal, DeviceTraits traits) : ordinal_(ordinal), traits_(traits) {
  select();
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
}

void Device::select() const {
  check(cudaSetDevice(ordinal_), "cudaSetDevice");
}

void Device::synchronize() const {
  check(cudaStreamSynchronize(stream()), "running the kernels");
}

cublasContext* Device::cublas() {
  if (!cublas_) cublas_ = create_cublas(stream());
  return cublas_.get();
}

void Device::release_scratch() {
  for (DeviceBuffer* buffer : {&weight_scratch, &activation_scratch, &output_scratch})
    buffer->release();
}

}  // namespace test_ops::kernels
