#include "backends/ggml/running/arena_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

namespace test_ops::ggml {
namespace {

/// A multiple of every usual size of a page, and of a large page.
constexpr int64_t page_multiple = 2 << 20;
/// Memory that nobody touches costs nothing.
constexpr int64_t host_margin = 4 * page_multiple;

constexpr int64_t least_capacity = 16 << 20;
/// From here on a buffer takes a noticeable share of a device.
constexpr int64_t vast_bytes = 1 << 30;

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
  // The host's memory is quick to get, and other workers need it.
  const bool is_kept = reuses_ && (bytes <= least_capacity || !ggml_.backend_buft_is_host(type_));
  const bool is_rounded = is_kept && bytes < vast_bytes / 2;
  const int64_t capacity =
      is_rounded ? std::max<int64_t>(least_capacity, std::bit_ceil<uint64_t>(bytes)) : bytes;
  std::unique_ptr<ArenaBuffer> lent = find_or_make(capacity);
  Loan loan(lent.release(), [this, is_kept, shortages = shortages_](ArenaBuffer* returned) {
    std::unique_ptr<ArenaBuffer> buffer(returned);
    if (is_kept && shortages == shortages_)
      idle_.push_front({std::move(buffer), std::chrono::steady_clock::now()});
  });
  ggml_.backend_buffer_set_usage(loan->get(), usage);
  return loan;
}

void ArenaBuffers::give_memory_back() {
  idle_.clear();
  ++shortages_;
}

std::unique_ptr<ArenaBuffer> ArenaBuffers::find_or_make(int64_t capacity) {
  const auto found = std::ranges::find_if(idle_, [&](const Idle& one) {
    const int64_t own = one.buffer->capacity();
    return own >= capacity && (own / 2 < capacity || capacity >= vast_bytes);
  });
  std::unique_ptr<ArenaBuffer> buffer;
  if (found != idle_.end()) {
    buffer = std::move(found->buffer);
    idle_.erase(found);
  }
  const auto stale = std::chrono::steady_clock::now() - std::chrono::seconds(3);
  idle_.remove_if([&](const Idle& one) {
    const int64_t bytes = one.buffer->capacity();
    return (bytes > least_capacity && one.since < stale) ||
           (!buffer && std::min(bytes, capacity) >= vast_bytes);
  });
  if (buffer) return buffer;
  try {
    return std::make_unique<ArenaBuffer>(ggml_, type_, capacity);
  } catch (const std::bad_alloc&) {
    give_memory_back();
    return std::make_unique<ArenaBuffer>(ggml_, type_, capacity);
  }
}

}  // namespace test_ops::ggml
