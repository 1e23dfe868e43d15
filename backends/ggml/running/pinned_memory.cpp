#include "backends/ggml/running/pinned_memory.hpp"

#include <algorithm>
#include <array>

namespace test_ops::ggml {

std::shared_ptr<std::byte[]> PinnedMemory::take(int64_t bytes) {
  constexpr std::array<int64_t, 5> sizes = {2 << 20, 8 << 20, 32 << 20, 64 << 20, 160 << 20};
  const auto* size = std::ranges::lower_bound(sizes, bytes);
  if (size == sizes.end()) return nullptr;
  std::unique_lock lock(mutex_);
  std::vector<std::byte*>& idle = idle_[*size];
  if (idle.empty()) {
    Buffer* buffer = buffers_.emplace_back(ggml_.new_buffer(type_, *size, usage_any)).get();
    idle.push_back(static_cast<std::byte*>(ggml_.backend_buffer_get_base(buffer)));
  }
  std::byte* block = idle.back();
  idle.pop_back();
  lock.unlock();
  return {block, [this, &idle](std::byte* dropped) {
            const std::lock_guard guard(mutex_);
            idle.push_back(dropped);
          }};
}

}  // namespace test_ops::ggml
