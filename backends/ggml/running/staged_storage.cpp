#include "backends/ggml/running/staged_storage.hpp"

#include <sys/mman.h>

#include "backends/poison.hpp"

namespace test_ops::ggml {

StagedStorage::StagedStorage(const Target& target, Tensor* tensor,
                             std::vector<Staging::Piece> pieces, int64_t image_offset)
    : ggml_(*target.library),
      tensor_(tensor),
      pieces_(std::move(pieces)),
      image_offset_(image_offset),
      bytes_(static_cast<int64_t>(tensor->nb[3]) * tensor->ne[3]) {
  const int64_t margin = make_buffer(target);
  void* base = static_cast<char*>(ggml_.backend_buffer_get_base(buffer())) + margin;
  if (ggml_.backend_tensor_alloc(buffer(), tensor, base) != status_success) throw std::bad_alloc();
}

int64_t StagedStorage::borrow_buffer(const Target& target, int64_t bytes) {
  int64_t margin = margin_before(ggml_.type_with_id(tensor_->type), bytes_);
  if (static_cast<size_t>(margin + bytes) > ggml_.backend_buft_get_max_size(target.buffers))
    margin = 0;
  try {
    loan_ = target.arena_buffers->take(margin + bytes, target.usage);
  } catch (const std::bad_alloc&) {
    margin = 0;
    loan_ = target.arena_buffers->take(bytes, target.usage);
  }
  const auto alignment = static_cast<int64_t>(ggml_.backend_buft_get_alignment(target.buffers));
  return loan_->offset_for(bytes, margin) / alignment * alignment;
}

int64_t StagedStorage::make_buffer(const Target& target) {
  const size_t bytes = ggml_.backend_buft_get_alloc_size(target.buffers, tensor_);
  if (is_written_on_device() || std::string_view(ggml_.backend_buft_name(target.buffers)) != "CPU")
    return borrow_buffer(target, static_cast<int64_t>(bytes));
  // Pages that nobody touches are free, but malloc would have the system promise them all. An
  // offset that has turned negative meets the closed part before them, and no other case's memory.
  constexpr size_t closed = 8 * narrow_offset_end;
  void* start =
      mmap(nullptr, closed + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(start, [bytes](void* mapped) { munmap(mapped, closed + bytes); });
  void* open = static_cast<char*>(start) + closed;
  if (mprotect(open, bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  mapped_ = {ggml_.backend_cpu_buffer_from_ptr(open, bytes), ggml_.backend_buffer_free};
  return 0;
}

void StagedStorage::upload(std::span<const std::byte> image) const {
  if (is_written_on_device()) {
    static const std::vector<uint32_t> words(1 << 16, poison);
    const int64_t first = std::min<int64_t>(bytes_, std::span(words).size_bytes());
    ggml_.backend_tensor_set(tensor_, words.data(), 0, first);
    return repeat(0, first, bytes_);
  }
  for (const Staging::Piece& piece : pieces_) {
    if (piece.copies == 1) clear_after(piece);
    ggml_.backend_tensor_set(tensor_, &image[image_offset_ + piece.host_offset],
                             piece.device_offset, piece.bytes);
    repeat(piece.device_offset, piece.bytes, piece.bytes * piece.copies);
  }
}

void StagedStorage::download(std::span<std::byte> image) const {
  for (const Staging::Piece& piece : pieces_) {
    ggml_.backend_tensor_get(tensor_, &image[image_offset_ + piece.host_offset],
                             piece.last_offset(), piece.bytes);
  }
}

/// Tiled kernels read a little past a row, and what an earlier case left there must not matter.
void StagedStorage::clear_after(const Staging::Piece& piece) const {
  static constexpr std::array<std::byte, 4096> zeros{};
  const int64_t end = piece.device_offset + piece.bytes;
  ggml_.backend_tensor_set(tensor_, zeros.data(), end, std::min(std::ssize(zeros), bytes_ - end));
}

/// Each copy within the device doubles what is there.
void StagedStorage::repeat(int64_t offset, int64_t period, int64_t total) const {
  for (int64_t done = period; done < total; done *= 2) {
    const auto context = ggml_.new_context(2 * ggml_.tensor_overhead());
    const int64_t bytes = std::min(done, total - done);
    const auto bytes_at = [&](int64_t start) {
      Tensor* part = ggml_.new_tensor(context.get(), type_i8, 1, &bytes);
      ggml_.backend_tensor_alloc(buffer(), part, static_cast<char*>(tensor_->data) + start);
      return part;
    };
    ggml_.backend_tensor_copy(bytes_at(offset), bytes_at(offset + done));
  }
}

}  // namespace test_ops::ggml
