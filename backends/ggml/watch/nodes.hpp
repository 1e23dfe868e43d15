// Questions about the nodes of a program's graph.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <string_view>
#include <vector>

#include "backends/ggml/watch/hooks/program_ggml.hpp"

namespace test_ops::watch {

using Nodes = std::span<Tensor* const>;

inline std::span<Tensor*> nodes_of(ggml::ComputeGraph* graph) {
  return {program_ggml().graph_nodes(graph),
          static_cast<size_t>(program_ggml().graph_n_nodes(graph))};
}

inline std::string_view name_of(const Tensor* tensor) {
  return program_ggml().get_name(tensor);
}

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

inline bool is_custom(const Tensor* node) {
  return op_of(node).find("CUSTOM") != std::string_view::npos;
}

/// Whether some backend applies it to a product before it stores that.
inline bool can_follow_product(const Tensor* node) {
  return is_glu(node) || is_one_of(node, {"ADD", "ADD_ID", "MUL", "SCALE"});
}

inline int64_t elements_of(const Tensor* tensor) {
  return tensor->ne[0] * tensor->ne[1] * tensor->ne[2] * tensor->ne[3];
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

/// The sources whose values a node reads.
inline std::vector<const Tensor*> sources_of(const Tensor* node) {
  std::vector<const Tensor*> sources;
  for (size_t i = 0; i < std::size(node->src); ++i) {
    if (node->src[i] != nullptr && !is_destination(node, i)) sources.push_back(node->src[i]);
  }
  return sources;
}

/// The indices of those that compute something.
inline std::vector<size_t> computing_nodes(Nodes graph) {
  // The versions that have this flag leave out the nodes without it.
  const auto is_flagged = [](const Tensor* node) {
    return (node->flags & ggml::flag_compute) != 0;
  };
  const bool has_flags = std::ranges::any_of(graph, is_flagged);
  std::vector<size_t> indices;
  for (size_t i = 0; i < graph.size(); ++i) {
    const Tensor* node = graph[i];
    if (!is_view(node) && node->op != 0 && elements_of(node) > 0 &&
        (!has_flags || is_flagged(node)))
      indices.push_back(i);
  }
  return indices;
}

class Hash {
 public:
  void add(uint64_t word) { value_ = (std::rotl(value_, 23) ^ word) * 0x9E3779B97F4A7C15; }
  void add(std::string_view text) { add(std::hash<std::string_view>()(text)); }
  /// All that may choose a kernel, but for where the tensors lie.
  void add_form(const Tensor* node) {
    add(node->op);
    for (const int32_t parameter : node->op_params) add(parameter);
    add_layout(node);
    for (const Tensor* source : node->src) {
      if (source != nullptr) add_layout(source);
    }
  }
  uint64_t value() const { return value_; }

 private:
  void add_layout(const Tensor* tensor) {
    add(tensor->type);
    for (const int64_t size : tensor->ne) add(size);
    for (const size_t stride : tensor->nb) add(stride);
  }

  uint64_t value_ = 1;
};

}  // namespace test_ops::watch
