#pragma once

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// The CPU backend runs a graph on as many threads as its most demanding op asks for. Many ops ask
/// for one, and still divide their work among all that a model's graph has. This copy of one number
/// asks for all.
class AllThreadsNode {
 public:
  /// What it adds to a graph.
  static constexpr size_t tensors = 2;
  /// The same node in a C program that has the context `ctx`.
  static constexpr const char* c_expression =
      "ggml_dup(ctx, ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 1))";

  AllThreadsNode(const Library& ggml, BufferType* buffers);

  Tensor* get() const { return node_; }

 private:
  Library::ContextPointer context_;
  Library::BufferPointer buffer_;
  Tensor* node_ = nullptr;
};

}  // namespace test_ops::ggml
