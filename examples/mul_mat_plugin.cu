// An f32 MUL_MAT kernel on a GPU, with any strides and broadcast: a thread for each output.
//   nvcc -shared -Xcompiler -fPIC -Ibackends/plugin examples/mul_mat_plugin.cu -o libmul_mat.so
//   test-ops -b plugin:./libmul_mat.so
#include <test_ops_plugin.h>

#include <cstring>

namespace {

__global__ void mul_mat(test_ops_tensor a, test_ops_tensor b, test_ops_tensor out, int64_t count) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= count) return;
  const int64_t i = index % out.ne[0];
  const int64_t j = index / out.ne[0] % out.ne[1];
  const int64_t i2 = index / out.ne[0] / out.ne[1] % out.ne[2];
  const int64_t i3 = index / out.ne[0] / out.ne[1] / out.ne[2];
  const char* w = static_cast<char*>(a.data) + i * a.nb[1] + i2 / (b.ne[2] / a.ne[2]) * a.nb[2] +
                  i3 / (b.ne[3] / a.ne[3]) * a.nb[3];
  const char* x = static_cast<char*>(b.data) + j * b.nb[1] + i2 * b.nb[2] + i3 * b.nb[3];
  float sum = 0;
  for (int64_t l = 0; l < a.ne[0]; ++l) {
    sum += *reinterpret_cast<const float*>(w + l * a.nb[0]) *
           *reinterpret_cast<const float*>(x + l * b.nb[0]);
  }
  static_cast<float*>(out.data)[index] = sum;
}

const char* message(cudaError_t status) {
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const char* contract(const test_ops_call* call) {
  const bool f32 = std::strcmp(call->inputs[0].type, "f32") == 0 &&
                   std::strcmp(call->inputs[1].type, "f32") == 0;
  return f32 && test_ops_value(call, "o") == 1 ? "f32" : nullptr;
}

const char* run(const test_ops_call* call) {
  const int64_t* ne = call->output.ne;
  const int64_t count = ne[0] * ne[1] * ne[2] * ne[3];
  mul_mat<<<(count + 255) / 256, 256>>>(call->inputs[0], call->inputs[1], call->output, count);
  if (const char* error = message(cudaGetLastError())) return error;
  return message(cudaDeviceSynchronize());
}

void* allocate(size_t bytes) {
  void* memory = nullptr;
  return cudaMalloc(&memory, bytes) == cudaSuccess ? memory : nullptr;
}

void release(void* memory) {
  cudaFree(memory);
}

const char* copy(void* to, const void* from, size_t bytes) {
  return message(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

}  // namespace

const test_ops_plugin* test_ops_get_plugin() {
  static const test_ops_plugin plugin = {TEST_OPS_PLUGIN_VERSION,
                                         "an example product in CUDA",
                                         "MUL_MAT",
                                         contract,
                                         run,
                                         allocate,
                                         release,
                                         copy,
                                         copy};
  int devices = 0;
  return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0 ? &plugin : nullptr;
}
