#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace test_ops {

inline constexpr int64_t copy_test_bytes = int64_t{1} << 30;

/// `copy` moves copy_test_bytes and waits. Returns the best rate, counting reads and writes.
template <typename Copy>
double measure_copies(Copy copy) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    copy();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  return 2 * static_cast<double>(copy_test_bytes) / best.count();
}

}  // namespace test_ops
