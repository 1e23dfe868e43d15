#pragma once

#include <cfenv>
#include <mutex>

#include "harness/samples/capture.hpp"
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

/// Runs tasks on one backend: inputs, kernel, reference, verdict. Threads may share it; they take
/// turns with the backend.
class Evaluator {
 public:
  /// Throws like open_backend.
  Evaluator(const BackendSpec& spec, RunSettings settings,
            const BackendOpener& open = open_backend);
  ~Evaluator();

  /// How many threads should call `run`.
  int threads() const { return info_.on_host || !settings_.isolate ? 1 : settings_.jobs; }
  BackendProfile profile() const { return {info_, codecs_.types()}; }
  void run(const Task& task, TaskObserver& observer);

 private:
  class TaskRun;

  RunSettings settings_;
  Rules rules_;
  std::string tolerances_digest_;
  std::unique_ptr<Backend> backend_;
  BackendInfo info_;
  Codecs codecs_;
  std::unique_ptr<const WeightSource> model_;
  std::optional<Capture> capture_;
  std::optional<double> copy_bandwidth_;
  std::mutex backend_mutex_;
  /// Rounding, flushing to zero and traps, as the backend last left them.
  std::fenv_t backend_float_mode_{};
};

}  // namespace test_ops
