// Questions about the nodes of a program's graph.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "backends/ggml/watch/program_ggml.hpp"

namespace test_ops::watch {

using Nodes = std::span<Tensor* const>;

inline std::string_view op_of(const Tensor* node) {
  return program_ggml().op_desc(node);
}

inline bool is_one_of(const Tensor* node, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op_of(node)) != ops.end();
}

inline bool is_view(const Tensor* node) {
  return node->view_src != nullptr && is_one_of(node, {"VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE"});
}

inline bool is_product(const Tensor* node) {
  return is_one_of(node, {"MUL_MAT", "MUL_MAT_ID"});
}

inline bool is_glu(const Tensor* node) {
  return op_of(node).find("GLU") != std::string_view::npos;
}

inline const ggml::TypeTraits& type_of(const Tensor* tensor) {
  return *program_ggml().get_type_traits(tensor->type);
}

/// The node or leaf that a chain of views starts from.
inline const Tensor* origin_of(const Tensor* tensor) {
  while (is_view(tensor) && tensor->src[0] != nullptr) tensor = tensor->src[0];
  return tensor;
}

/// The tensor that owns its memory.
inline const Tensor* storage_of(const Tensor* tensor) {
  return tensor->view_src != nullptr ? tensor->view_src : tensor;
}

inline bool reads(const Tensor* reader, const Tensor* node) {
  return std::ranges::any_of(reader->src, [&](const Tensor* source) {
    return source != nullptr && origin_of(source) == node;
  });
}

inline bool overlap(const Tensor* one, const Tensor* other) {
  const auto start = [](const Tensor* tensor) { return reinterpret_cast<uintptr_t>(tensor->data); };
  return one->buffer == other->buffer && start(one) < start(other) + program_ggml().nbytes(other) &&
         start(other) < start(one) + program_ggml().nbytes(one);
}

/// Whether a source only says where the node writes.
inline bool is_destination(const Tensor* node, size_t source) {
  return (source == 1 && op_of(node) == "CPY") || (source == 2 && op_of(node) == "SET_ROWS");
}

}  // namespace test_ops::watch
