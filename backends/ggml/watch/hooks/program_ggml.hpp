// The ggml that the watched program has loaded.
#pragma once

#include <array>
#include <string>

#include "backends/ggml/library/api.hpp"

namespace test_ops::watch {

using ggml::Tensor;

// clang-format off
#define TEST_OPS_WATCH_FUNCTIONS(X) \
  X(init, ggml::Context*(ggml::InitParams)) \
  X(free, void(ggml::Context*)) \
  X(new_tensor, Tensor*(ggml::Context*, int, int, const int64_t*)) \
  X(view_1d, Tensor*(ggml::Context*, Tensor*, int64_t, size_t)) \
  X(get_first_tensor, Tensor*(const ggml::Context*)) \
  X(get_next_tensor, Tensor*(const ggml::Context*, Tensor*)) \
  X(new_graph, ggml::ComputeGraph*(ggml::Context*)) \
  X(build_forward_expand, void(ggml::ComputeGraph*, Tensor*)) \
  X(graph_n_nodes, int(ggml::ComputeGraph*)) \
  X(graph_nodes, Tensor**(ggml::ComputeGraph*)) \
  X(op_desc, const char*(const Tensor*)) \
  X(get_name, const char*(const Tensor*)) \
  X(get_type_traits, const ggml::TypeTraits*(int)) \
  X(nbytes, size_t(const Tensor*)) \
  X(graph_add_node, void(ggml::ComputeGraph*, Tensor*)) \
  X(tensor_overhead, size_t()) \
  X(graph_overhead, size_t()) \
  X(backend_free, void(ggml::Queue*)) \
  X(backend_supports_op, bool(ggml::Queue*, const Tensor*)) \
  X(backend_graph_compute_async, int(ggml::Queue*, ggml::ComputeGraph*)) \
  X(backend_dev_description, const char*(ggml::Device*)) \
  X(backend_tensor_set, void(Tensor*, const void*, size_t, size_t)) \
  X(backend_get_device, ggml::Device*(ggml::Queue*)) \
  X(backend_synchronize, void(ggml::Queue*)) \
  X(backend_dev_name, const char*(ggml::Device*)) \
  X(backend_dev_backend_reg, ggml::Registry*(ggml::Device*)) \
  X(backend_dev_buffer_type, ggml::BufferType*(ggml::Device*)) \
  X(backend_reg_name, const char*(ggml::Registry*)) \
  X(backend_buffer_get_type, ggml::BufferType*(ggml::Buffer*)) \
  X(backend_buffer_get_usage, int(ggml::Buffer*)) \
  X(backend_buft_get_device, ggml::Device*(ggml::BufferType*)) \
  X(backend_buft_is_host, bool(ggml::BufferType*)) \
  X(backend_buft_name, const char*(ggml::BufferType*)) \
  X(backend_tensor_get, void(const Tensor*, void*, size_t, size_t))
// clang-format on

struct ProgramGgml {
#define TEST_OPS_DECLARE(name, ...) ggml::Pointer<__VA_ARGS__> name = nullptr;
  TEST_OPS_WATCH_FUNCTIONS(TEST_OPS_DECLARE)
#undef TEST_OPS_DECLARE

  std::string path;
  /// Zeros for a version that does not say.
  std::array<int, 3> version{};
  /// Why it cannot be watched; empty if it can.
  std::string problem;
};

const ProgramGgml& program_ggml();

/// ggml's own function of this name, even in a library that was opened privately; null for none.
void* original_function(const char* name);

template <typename Function>
Function* original_as(const char* name) {
  return reinterpret_cast<Function*>(original_function(name));
}

}  // namespace test_ops::watch
