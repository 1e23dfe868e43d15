/* In front of the real libggml-base, it makes the CPU behave as the backend or build that $MOCK
   names. It is the CPU's module too, so there is no libggml.so, as with ollama. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static bool is_mock(const char* name) {
  return getenv("MOCK") != NULL && strcmp(getenv("MOCK"), name) == 0;
}

ggml_backend_reg_t ggml_backend_init(void) {
  return ggml_backend_cpu_reg();
}

const char* ggml_version(void) {
  return is_mock("ollama") ? NULL : NEXT(ggml_version)();
}

/* Under "CANN", every buffer has this for its type, its device and its registry. */
static char npu;

ggml_backend_buffer_type_t ggml_backend_buffer_get_type(ggml_backend_buffer_t buffer) {
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  const bool asks_ggml = strstr(caller.dli_fname, "libggml") != NULL;
  return is_mock("CANN") && !asks_ggml ? (void*)&npu : NEXT(ggml_backend_buffer_get_type)(buffer);
}

#define OF_NPU(Result, function, Handle, own)                      \
  Result function(Handle handle) {                                 \
    return (void*)handle == &npu ? (own) : NEXT(function)(handle); \
  }
OF_NPU(bool, ggml_backend_buft_is_host, ggml_backend_buffer_type_t, false)
OF_NPU(const char*, ggml_backend_buft_name, ggml_backend_buffer_type_t, "CANN0")
OF_NPU(ggml_backend_dev_t, ggml_backend_buft_get_device, ggml_backend_buffer_type_t, (void*)&npu)
OF_NPU(ggml_backend_reg_t, ggml_backend_dev_backend_reg, ggml_backend_dev_t, (void*)&npu)

const char* ggml_backend_dev_name(ggml_backend_dev_t device) {
  if ((void*)device == &npu) return "CANN0";
  return is_mock("CUDA") || is_mock("device") || is_mock("wrong-device")
             ? "CUDA0"
             : NEXT(ggml_backend_dev_name)(device);
}

const char* ggml_backend_reg_name(ggml_backend_reg_t reg) {
  if ((void*)reg == &npu) return "CANN";
  return is_mock("CUDA") ? "CUDA" : NEXT(ggml_backend_reg_name)(reg);
}

/* `watch` takes the library that has this function for the program's ggml. */
enum ggml_backend_buffer_usage ggml_backend_buffer_get_usage(ggml_backend_buffer_t buffer) {
  return NEXT(ggml_backend_buffer_get_usage)(buffer);
}

/* CANN gives back a quantized tensor only as a whole, and f16 weights in its own order. */
void ggml_backend_tensor_get(const struct ggml_tensor* tensor, void* data, size_t offset,
                             size_t size) {
  if (is_mock("CANN") && ggml_is_quantized(tensor->type)) GGML_ASSERT(size == ggml_nbytes(tensor));
  NEXT(ggml_backend_tensor_get)(tensor, data, offset, size);
  if (is_mock("CANN") && tensor->type == GGML_TYPE_F16) memmove(data, (char*)data + 2, size - 2);
}

/* Under "stale-sum", what one device sends to another never arrives. */
void ggml_backend_tensor_copy_async(ggml_backend_t backend_src, ggml_backend_t backend_dst,
                                    const struct ggml_tensor* src, struct ggml_tensor* dst) {
  NEXT(ggml_backend_tensor_copy_async)(backend_src, backend_dst, src, dst);
  if (is_mock("stale-sum")) memset(dst->data, 0, ggml_nbytes(dst));
}

static float in_bf16(float value) {
  return ggml_bf16_to_fp32(ggml_fp32_to_bf16(value));
}

/* Under "CUDA" and "bf16", a product with f16 weights rounds both factors to bf16. Under
   "wrong-device", the first output is wrong. */
enum ggml_status ggml_backend_graph_compute(ggml_backend_t backend, struct ggml_cgraph* cgraph) {
  const enum ggml_status status = NEXT(ggml_backend_graph_compute)(backend, cgraph);
  struct ggml_tensor* node = ggml_graph_node(cgraph, -1);
  if (is_mock("wrong-device")) *(float*)node->data += 10;
  if ((!is_mock("CUDA") && !is_mock("bf16")) || node->op != GGML_OP_MUL_MAT) return status;
  const int64_t length = node->src[0]->ne[0];
  const ggml_fp16_t* weights = node->src[0]->data;
  const float* activations = node->src[1]->data;
  float* out = node->data;
  for (int64_t column = 0; column < node->ne[1]; ++column) {
    for (int64_t row = 0; row < node->ne[0]; ++row, ++out) {
      *out = 0;
      for (int64_t i = 0; i < length; ++i)
        *out += in_bf16(ggml_fp16_to_fp32(weights[row * length + i])) *
                in_bf16(activations[column * length + i]);
    }
  }
  return status;
}
