#pragma once

#include "backends/ggml/running/target.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops::ggml {

/// A storage that lies on the device otherwise than on the host, in a buffer of its own.
class StagedStorage {
 public:
  /// Places the tensor. `image_offset` is where an image of the arena has the storage. One that the
  /// device writes starts each run as poison. Throws std::bad_alloc.
  StagedStorage(const Target& target, Tensor* tensor, std::vector<Staging::Piece> pieces,
                int64_t image_offset);

  void upload(std::span<const std::byte> image) const;
  void download(std::span<std::byte> image) const;

 private:
  bool is_written_on_device() const { return pieces_.empty() || pieces_[0].returns_to; }
  Buffer* buffer() const { return loan_ ? loan_->get() : mapped_.get(); }
  // These return where the tensor starts in the buffer.
  int64_t make_buffer(const Target& target);
  int64_t borrow_buffer(const Target& target, int64_t bytes);
  void clear_after(const Staging::Piece& piece) const;
  void repeat(int64_t offset, int64_t period, int64_t total) const;

  const Library& ggml_;
  Tensor* tensor_;
  std::vector<Staging::Piece> pieces_;
  int64_t image_offset_;
  int64_t bytes_;
  /// The host's memory under the buffer; null on a device.
  std::shared_ptr<void> mapping_;
  Library::BufferPointer mapped_{nullptr, nullptr};
  ArenaBuffers::Loan loan_;
};

}  // namespace test_ops::ggml
