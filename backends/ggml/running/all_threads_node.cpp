#include "backends/ggml/running/all_threads_node.hpp"

namespace test_ops::ggml {

AllThreadsNode::AllThreadsNode(const Library& ggml, BufferType* buffers)
    : context_(ggml.new_context(tensors * ggml.tensor_overhead())),
      buffer_(nullptr, ggml.backend_buffer_free) {
  constexpr int64_t length = 1;
  Tensor* number = ggml.new_tensor(context_.get(), type_f32, 1, &length);
  node_ = ggml.dup(context_.get(), number);
  buffer_.reset(ggml.backend_alloc_ctx_tensors_from_buft(context_.get(), buffers));
  if (!buffer_) throw std::bad_alloc();
  constexpr float zero = 0;
  ggml.backend_tensor_set(number, &zero, 0, sizeof zero);
}

}  // namespace test_ops::ggml
