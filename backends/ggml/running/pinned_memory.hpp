#pragma once

#include <map>
#include <mutex>

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// Host memory that a GPU copies several times faster than other memory. Pinning is slow, so blocks
/// come in a few sizes, and are used again.
class PinnedMemory {
 public:
  PinnedMemory(const Library& ggml, BufferType* type) : ggml_(ggml), type_(type) {}

  /// Null for more than 160 MiB. Any thread may drop the result, while this object lives.
  std::shared_ptr<std::byte[]> take(int64_t bytes);

 private:
  const Library& ggml_;
  BufferType* type_;
  std::vector<Library::BufferPointer> buffers_;
  std::mutex mutex_;
  /// By their size.
  std::map<int64_t, std::vector<std::byte*>> idle_;
};

}  // namespace test_ops::ggml
