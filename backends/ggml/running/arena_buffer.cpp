#include "backends/ggml/running/arena_buffer.hpp"

#include <sys/mman.h>

namespace test_ops::ggml {
namespace {

/// A multiple of every usual size of a page, and of a large page.
constexpr int64_t page_multiple = 2 << 20;
/// Memory that nobody touches costs nothing.
constexpr int64_t host_margin = 4 * page_multiple;

int64_t whole_pages(int64_t bytes) {
  return (bytes + page_multiple - 1) / page_multiple * page_multiple;
}

}  // namespace

ArenaBuffer::ArenaBuffer(const Library& ggml, BufferType* type, int64_t capacity)
    : margin_(ggml.backend_buft_is_host(type) ? host_margin : 0),
      capacity_(margin_ > 0 ? whole_pages(capacity) : capacity),
      buffer_(ggml.new_buffer(type, capacity_ + (margin_ > 0 ? 2 * margin_ + page_multiple : 0),
                              usage_any)),
      base_(static_cast<char*>(ggml.backend_buffer_get_base(buffer_.get()))) {
  const auto address = reinterpret_cast<int64_t>(base_);
  start_ = whole_pages(address) - address;
  protect_margins(PROT_READ);
}

ArenaBuffer::~ArenaBuffer() {
  protect_margins(PROT_READ | PROT_WRITE);
}

int64_t ArenaBuffer::offset_for(int64_t bytes, int64_t wanted) const {
  return margin_ > 0 ? start_ + margin_ + capacity_ - bytes : wanted;
}

void ArenaBuffer::protect_margins(int protection) const {
  if (margin_ == 0) return;
  for (const int64_t offset : {start_, start_ + margin_ + capacity_})
    mprotect(base_ + offset, margin_, protection);
}

ArenaBuffers::Loan ArenaBuffers::take(int64_t bytes, int usage) {
  constexpr int64_t spare_bytes = 16 << 20;
  const bool is_spare = reuses_ && bytes <= spare_bytes;
  if (!is_spare || spare_.empty())
    spare_.push_back(std::make_unique<ArenaBuffer>(ggml_, type_, is_spare ? spare_bytes : bytes));
  Loan loan(spare_.back().release(), [this, is_spare](ArenaBuffer* returned) {
    std::unique_ptr<ArenaBuffer> buffer(returned);
    if (is_spare) spare_.push_back(std::move(buffer));
  });
  spare_.pop_back();
  ggml_.backend_buffer_set_usage(loan->get(), usage);
  return loan;
}

}  // namespace test_ops::ggml
