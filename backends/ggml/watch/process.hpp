#pragma once

#include <atomic>

#include "backends/ggml/watch/connection.hpp"
#include "backends/ggml/watch/schedule.hpp"

namespace test_ops::watch {

/// What outlasts a graph.
struct Process {
  pid_t id = getpid();
  Connection connection;
  Schedule schedule{connection.orders()};
  int64_t graphs = 0;
  /// By the node's name and op.
  std::unordered_map<size_t, float> peaks;
  /// The signatures that were judged for holding a NaN or an infinity.
  std::unordered_set<uint64_t> non_finite;
  /// By signature, why test-ops has no reference; empty if it has one.
  std::unordered_map<uint64_t, std::string> opaque;
  /// By device.
  std::map<std::string, Fusions, std::less<>> fusions;
  /// How often a graph may still be searched for a fusion, which runs it many times.
  int searches_left = 64;
  /// The shapes of graph whose results held a NaN, and whether a run has been searched for it.
  std::unordered_map<uint64_t, bool> nan_was_sought;
};

/// Of the CPU code that ran last.
inline std::atomic<int> cpu_threads = 0;

}  // namespace test_ops::watch
