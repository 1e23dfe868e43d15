// Takes the place of cuda_backend.cpp in a build without the CUDA Toolkit.

#include "backends/cuda/cuda_backend.hpp"

namespace test_ops {
namespace {

constexpr const char* not_built =
    "this build lacks test-ops's own CUDA kernels, which need the CUDA Toolkit; to test a ggml, "
    "give --ggml-dir";

}  // namespace

std::unique_ptr<Backend> open_cuda(const CudaOptions& /*options*/,
                                   const BackendSettings& /*settings*/) {
  throw Unavailable(not_built);
}

std::vector<std::string> cuda_device_names() {
  throw Unavailable(not_built);
}

}  // namespace test_ops
