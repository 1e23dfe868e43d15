#pragma once

#include "harness/samples/backend_access.hpp"
#include "harness/samples/captures/capture.hpp"
#include "harness/workers/task.hpp"

namespace test_ops {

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
  BackendAccess access_;
};

}  // namespace test_ops
