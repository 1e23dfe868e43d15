#pragma once

#include <set>
#include <string>

namespace test_ops {

/// Mangled names.
using KernelSymbols = std::set<std::string, std::less<>>;

/// While it lives, it notes each CUDA kernel that any thread of the process launches. Only one may
/// live at a time.
class LaunchLog {
 public:
  /// Loads CUPTI; until then logs stay empty. Throws Unavailable.
  static void start();

  explicit LaunchLog(KernelSymbols& launched);
  LaunchLog(const LaunchLog&) = delete;
  LaunchLog& operator=(const LaunchLog&) = delete;
  ~LaunchLog();
};

}  // namespace test_ops
