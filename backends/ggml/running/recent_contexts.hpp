#pragma once

#include <chrono>
#include <deque>

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// The CUDA backend remembers a graph by the address of its first node, for up to 15 s, and updates
/// it for the next graph that it finds there. Which case that is would depend on the allocator, so
/// a failure would not replay. This keeps those addresses taken for as long.
class RecentContexts {
 public:
  void keep(Library::ContextPointer context) {
    const auto now = std::chrono::steady_clock::now();
    while (!kept_.empty() && now - kept_.front().first > std::chrono::seconds(20))
      kept_.pop_front();
    kept_.emplace_back(now, std::move(context));
  }

 private:
  std::deque<std::pair<std::chrono::steady_clock::time_point, Library::ContextPointer>> kept_;
};

}  // namespace test_ops::ggml
