#pragma once

#include <chrono>
#include <functional>
#include <list>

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
  int64_t capacity() const { return capacity_; }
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

/// Keeps the buffers that earlier cases left, since making one takes longer than most cases.
class ArenaBuffers {
 public:
  /// It goes back when it is dropped, which must be before the pool is.
  using Loan = std::unique_ptr<ArenaBuffer, std::function<void(ArenaBuffer*)>>;

  /// `reuses` is false for a backend that needs a new buffer for each case.
  ArenaBuffers(const Library& ggml, BufferType* type, bool reuses)
      : ggml_(ggml), type_(type), reuses_(reuses) {}

  /// Throws std::bad_alloc.
  Loan take(int64_t bytes, int usage);
  /// Frees the idle buffers, and those that are lent now as they come back.
  void give_memory_back();

 private:
  struct Idle {
    std::unique_ptr<ArenaBuffer> buffer;
    std::chrono::steady_clock::time_point since;
  };

  std::unique_ptr<ArenaBuffer> find_or_make(int64_t capacity);

  const Library& ggml_;
  BufferType* type_;
  bool reuses_;
  /// The latest first.
  std::list<Idle> idle_;
  int64_t shortages_ = 0;
};

}  // namespace test_ops::ggml
