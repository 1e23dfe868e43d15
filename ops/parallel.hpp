#pragma once

#include <atomic>
#include <future>
#include <vector>

namespace test_ops {

/// Calls `work(next)` on this thread and on `threads - 1` others. Each call of `next()` gives an
/// index that no other has had, from 0 up.
template <typename Work>
void share_out(int64_t threads, const Work& work) {
  std::atomic<size_t> taken = 0;
  const auto run = [&] { work([&] { return taken++; }); };
  std::vector<std::future<void>> helpers;
  for (int64_t i = 1; i < threads; ++i) helpers.push_back(std::async(run));
  run();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace test_ops
