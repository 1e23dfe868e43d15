#pragma once

#include <cstddef>
#include <cstdint>

// The part of ggml's public C interface that we call, but for the constructors of nodes.
// tests/backends/ggml_api_test.cpp checks these declarations against the real headers.
namespace test_ops::ggml {

struct Context;
struct ComputeGraph;
struct Registry;
struct Device;
struct Queue;
struct BufferType;
struct Buffer;
struct Allocator;
struct Scheduler;
struct Gguf;

struct Tensor {
  int type;
  Buffer* buffer;
  int64_t ne[4];
  size_t nb[4];
  int op;
  int32_t op_params[16];
  int32_t flags;
  Tensor* src[10];
  Tensor* view_src;
  size_t view_offs;
  void* data;
};

struct InitParams {
  size_t mem_size;
  void* mem_buffer;
  bool no_alloc;
};

struct GgufParams {
  bool no_alloc;
  Context** ctx;
};

struct TypeTraits {
  const char* type_name;
  int64_t blck_size;
  int64_t blck_size_interleave;
  size_t type_size;
  bool is_quantized;
  void (*to_float)(const void*, float*, int64_t);
  void (*from_float_ref)(const float*, void*, int64_t);
};

struct Feature {
  const char* name;
  const char* value;
};

inline constexpr int split_axis_mirrored = 10;

/// How the tensor-parallel device divides a tensor. Ours have one segment.
struct SplitState {
  int axis = split_axis_mirrored;
  int64_t ne[256] = {};
  uint32_t nr[16] = {1};
  uint32_t n_segments = 1;
};

inline constexpr int type_f32 = 0;
inline constexpr int type_i8 = 24;
inline constexpr int precision_f32 = 10;
inline constexpr int status_success = 0;
inline constexpr int status_alloc_failed = -2;
inline constexpr int flag_output = 2;
inline constexpr int flag_compute = 16;
inline constexpr int usage_any = 0;
inline constexpr int usage_weights = 1;
inline constexpr int usage_compute = 2;
inline constexpr int log_level_debug = 1;
inline constexpr int gguf_type_uint16 = 2;
inline constexpr int gguf_type_uint32 = 4;
inline constexpr int gguf_type_int32 = 5;
inline constexpr int gguf_type_float32 = 6;
inline constexpr int gguf_type_array = 9;

using LogCallback = void (*)(int, const char*, void*);
using SplitCallback = SplitState (*)(const Tensor*, void*);

// Each is X(name without "ggml_", type). Enumerations are passed as int.
// clang-format off
#define TEST_OPS_GGML_FUNCTIONS(X) \
  X(log_set, void(LogCallback, void*)) \
  X(init, Context*(InitParams)) \
  X(free, void(Context*)) \
  X(reset, void(Context*)) \
  X(tensor_overhead, size_t()) \
  X(graph_overhead_custom, size_t(size_t, bool)) \
  X(get_type_traits, const TypeTraits*(int)) \
  X(quantize_chunk, size_t(int, const float*, void*, int64_t, int64_t, int64_t, const float*)) \
  X(new_tensor, Tensor*(Context*, int, int, const int64_t*)) \
  X(view_4d, Tensor*(Context*, Tensor*, int64_t, int64_t, int64_t, int64_t, size_t, size_t, size_t, size_t)) \
  X(dup, Tensor*(Context*, Tensor*)) \
  X(permute, Tensor*(Context*, Tensor*, int, int, int, int)) \
  X(get_first_tensor, Tensor*(const Context*)) \
  X(get_next_tensor, Tensor*(const Context*, Tensor*)) \
  X(set_input, void(Tensor*)) \
  X(set_output, void(Tensor*)) \
  X(new_graph_custom, ComputeGraph*(Context*, size_t, bool)) \
  X(build_forward_expand, void(ComputeGraph*, Tensor*)) \
  X(graph_add_node, void(ComputeGraph*, Tensor*)) \
  X(graph_n_nodes, int(ComputeGraph*)) \
  X(graph_node, Tensor*(ComputeGraph*, int)) \
  X(gallocr_new, Allocator*(BufferType*)) \
  X(gallocr_alloc_graph, bool(Allocator*, ComputeGraph*)) \
  X(gallocr_get_buffer_size, size_t(Allocator*, int)) \
  X(gallocr_free, void(Allocator*)) \
  X(backend_dev_name, const char*(Device*)) \
  X(backend_dev_description, const char*(Device*)) \
  X(backend_dev_backend_reg, Registry*(Device*)) \
  X(backend_dev_memory, void(Device*, size_t*, size_t*)) \
  X(backend_dev_init, Queue*(Device*, const char*)) \
  X(backend_dev_buffer_type, BufferType*(Device*)) \
  X(backend_dev_host_buffer_type, BufferType*(Device*)) \
  X(backend_dev_supports_op, bool(Device*, const Tensor*)) \
  X(backend_reg_name, const char*(Registry*)) \
  X(backend_reg_dev_count, size_t(Registry*)) \
  X(backend_reg_dev_get, Device*(Registry*, size_t)) \
  X(backend_reg_get_proc_address, void*(Registry*, const char*)) \
  X(backend_buft_name, const char*(BufferType*)) \
  X(backend_buft_is_host, bool(BufferType*)) \
  X(backend_buft_alloc_buffer, Buffer*(BufferType*, size_t)) \
  X(backend_buft_get_alignment, size_t(BufferType*)) \
  X(backend_buft_get_max_size, size_t(BufferType*)) \
  X(backend_buft_get_alloc_size, size_t(BufferType*, const Tensor*)) \
  X(backend_alloc_ctx_tensors_from_buft, Buffer*(Context*, BufferType*)) \
  X(backend_cpu_buffer_from_ptr, Buffer*(void*, size_t)) \
  X(backend_buffer_get_base, void*(Buffer*)) \
  X(backend_buffer_set_usage, void(Buffer*, int)) \
  X(backend_buffer_get_usage, int(Buffer*)) \
  X(backend_buffer_clear, void(Buffer*, uint8_t)) \
  X(backend_buffer_free, void(Buffer*)) \
  X(backend_tensor_alloc, int(Buffer*, Tensor*, void*)) \
  X(backend_view_init, int(Tensor*)) \
  X(backend_tensor_set, void(Tensor*, const void*, size_t, size_t)) \
  X(backend_tensor_get, void(const Tensor*, void*, size_t, size_t)) \
  X(backend_tensor_get_async, void(Queue*, const Tensor*, void*, size_t, size_t)) \
  X(backend_tensor_copy, void(const Tensor*, Tensor*)) \
  X(op_desc, const char*(const Tensor*)) \
  X(op_name, const char*(int)) \
  X(backend_graph_compute, int(Queue*, ComputeGraph*)) \
  X(backend_synchronize, void(Queue*)) \
  X(backend_free, void(Queue*))

// The same for the GGUF reader, with the names in full.
#define TEST_OPS_GGUF_FUNCTIONS(X) \
  X(gguf_init_from_file, Gguf*(const char*, GgufParams)) \
  X(gguf_free, void(Gguf*)) \
  X(gguf_get_data_offset, size_t(const Gguf*)) \
  X(gguf_get_n_kv, int64_t(const Gguf*)) \
  X(gguf_get_key, const char*(const Gguf*, int64_t)) \
  X(gguf_get_kv_type, int(const Gguf*, int64_t)) \
  X(gguf_get_val_data, const void*(const Gguf*, int64_t)) \
  X(gguf_get_arr_type, int(const Gguf*, int64_t)) \
  X(gguf_get_arr_n, size_t(const Gguf*, int64_t)) \
  X(gguf_get_arr_data, const void*(const Gguf*, int64_t)) \
  X(gguf_get_tensor_name, const char*(const Gguf*, int64_t)) \
  X(gguf_get_tensor_offset, size_t(const Gguf*, int64_t)) \
  X(gguf_get_tensor_size, size_t(const Gguf*, int64_t))

// Null where they are missing: from some versions, or for the registry, without libggml.so.
#define TEST_OPS_GGML_OPTIONAL_FUNCTIONS(X) \
  X(version, const char*()) \
  X(commit, const char*()) \
  X(backend_load_all_from_path, void(const char*)) \
  X(backend_load, Registry*(const char*)) \
  X(backend_dev_count, size_t()) \
  X(backend_dev_get, Device*(size_t)) \
  X(backend_sched_new, Scheduler*(Queue**, BufferType**, int, size_t, bool, bool)) \
  X(backend_sched_free, void(Scheduler*)) \
  X(backend_sched_reset, void(Scheduler*)) \
  X(backend_sched_set_tensor_backend, void(Scheduler*, Tensor*, Queue*)) \
  X(backend_sched_alloc_graph, bool(Scheduler*, ComputeGraph*)) \
  X(backend_sched_graph_compute_async, int(Scheduler*, ComputeGraph*)) \
  X(backend_sched_synchronize, void(Scheduler*)) \
  X(backend_meta_device, Device*(Device**, size_t, SplitCallback, void*)) \
  X(backend_alloc_ctx_tensors_from_buft_size, size_t(Context*, BufferType*))
// clang-format on

template <typename Function>
using Pointer = Function*;

struct Api {
#define TEST_OPS_DECLARE(name, ...) Pointer<__VA_ARGS__> name = nullptr;
  TEST_OPS_GGML_FUNCTIONS(TEST_OPS_DECLARE)
  TEST_OPS_GGUF_FUNCTIONS(TEST_OPS_DECLARE)
  TEST_OPS_GGML_OPTIONAL_FUNCTIONS(TEST_OPS_DECLARE)
#undef TEST_OPS_DECLARE
};

}  // namespace test_ops::ggml
