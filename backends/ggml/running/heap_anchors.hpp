#pragma once

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// CUDA cuts small buffers out of blocks of 2 MiB, and returns a block to the system as soon as it
/// is empty. Getting and returning one takes longer than most cases. While these buffers live, some
/// blocks are never empty.
inline std::vector<Library::BufferPointer> heap_anchors(const Library& ggml, BufferType* type) {
  constexpr size_t half_block = 1 << 20;
  std::vector<Library::BufferPointer> anchors;
  // They push each anchor into a block of its own.
  std::vector<Library::BufferPointer> fillers;
  for (size_t bytes = 512; bytes < half_block; bytes *= 4) {
    fillers.push_back(ggml.new_buffer(type, half_block, usage_any));
    fillers.push_back(ggml.new_buffer(type, half_block - bytes, usage_any));
    anchors.push_back(ggml.new_buffer(type, bytes, usage_any));
  }
  return anchors;
}

}  // namespace test_ops::ggml
