#pragma once

#include <functional>

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// A buffer that holds an arena. On the host it lies between read-only margins, so that a write
/// far past the guard bands stops the kernel at once, and does not wreck the heap for later cases.
class ArenaBuffer {
 public:
  /// Throws std::bad_alloc.
  ArenaBuffer(const Library& ggml, BufferType* type, int64_t capacity);
  ArenaBuffer(const ArenaBuffer&) = delete;
  ArenaBuffer& operator=(const ArenaBuffer&) = delete;
  ~ArenaBuffer();

  Buffer* get() const { return buffer_.get(); }
  /// Where an arena starts: right before the upper margin, or without margins at `wanted`.
  int64_t offset_for(int64_t bytes, int64_t wanted) const;

 private:
  void protect_margins(int protection) const;

  int64_t margin_;
  int64_t capacity_;
  Library::BufferPointer buffer_;
  char* base_;
  /// Of the lower margin, which starts at a page.
  int64_t start_ = 0;
};

/// Keeps the small buffers that earlier cases left, since making one is slow.
class ArenaBuffers {
 public:
  /// It goes back when it is dropped, which must be before the pool is.
  using Loan = std::unique_ptr<ArenaBuffer, std::function<void(ArenaBuffer*)>>;

  /// `reuses` is false for a backend that needs a new buffer for each case.
  ArenaBuffers(const Library& ggml, BufferType* type, bool reuses)
      : ggml_(ggml), type_(type), reuses_(reuses) {}

  /// Throws std::bad_alloc.
  Loan take(int64_t bytes, int usage);

 private:
  const Library& ggml_;
  BufferType* type_;
  bool reuses_;
  std::vector<std::unique_ptr<ArenaBuffer>> spare_;
};

}  // namespace test_ops::ggml
