#pragma once

#include <cfenv>
#include <functional>
#include <mutex>

#include "harness/workers/task.hpp"

namespace test_ops {

/// Hears of a task's progress, so that a death can be pinned to its sample.
class TaskObserver {
 public:
  virtual ~TaskObserver() = default;
  /// The backend is about to run its kernel on the next `samples` samples; 0 for any other work.
  virtual void entering(int64_t /*samples*/) {}
  /// Returns what a sanitizer found meanwhile.
  virtual std::string left(bool /*with_error*/) { return {}; }
  virtual void finished(std::vector<Outcome> outcomes) = 0;
};

/// Lets threads into a backend one at a time, and keeps its floating-point mode apart. The inputs,
/// the reference and the judge need the default mode.
class BackendAccess {
 public:
  BackendAccess() { std::fegetenv(&float_mode_); }

  /// Runs a call of the backend, for that many samples. Returns what a sanitizer found meanwhile.
  /// An exception that the backend's interface does not name ends the process.
  std::string use(TaskObserver& observer, int64_t samples, const std::function<void()>& action);
  void in_its_float_mode(const std::function<void()>& action);
  /// Whether the backend has gone on after a failed assertion. Only an `action` may ask.
  bool has_aborted() const { return has_aborted_; }

 private:
  std::mutex mutex_;
  bool has_aborted_ = false;
  /// Rounding, flushing to zero and traps, as the backend last left them.
  std::fenv_t float_mode_{};
};

}  // namespace test_ops
