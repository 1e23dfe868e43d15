#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "harness/workers/task.hpp"

namespace test_ops {

/// How many of a worker's last cases a failure is replayed with.
inline constexpr size_t remembered_cases = 32;

struct FinishedTask {
  /// The task's own, or else its place among those of one call to `run`.
  int64_t number = 0;
  Task task;
  /// One for each draw; fewer if the run was stopped.
  std::vector<Outcome> outcomes;
  /// If a sample failed: the last cases that its worker had run before, oldest first.
  std::vector<Case> earlier_cases;
};

using TaskSource = std::function<std::optional<Task>()>;
/// Returns whether to go on.
using TaskSink = std::function<bool(FinishedTask&)>;

/// `tasks` must outlive the result.
TaskSource tasks_from(const std::vector<Task>& tasks);

/// A started backend.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual const BackendProfile& profile() const = 0;
  /// Hands over the results in the order of their numbers, until they end or the run must stop.
  void run(const TaskSource& next, const TaskSink& finished);
  std::vector<FinishedTask> run_all(const std::vector<Task>& tasks);

 private:
  virtual void run_tasks(const TaskSource& next, const TaskSink& finished) = 0;
};

/// Throws std::invalid_argument or Unavailable.
std::unique_ptr<Runner> start_runner(const BackendSpec& spec, const RunSettings& settings);

}  // namespace test_ops
