#pragma once

#include <deque>
#include <map>
#include <set>

#include "harness/stop.hpp"
#include "harness/workers/runner.hpp"

// Which sample a worker's death, a backend's error or a lack of memory is put down to.
// docs/isolation.md gives the rules.
namespace test_ops {

/// A failure that one of several tasks caused. The last of them takes it, unless one fails anyway.
struct UnclaimedFailure {
  Outcome outcome;
  size_t suspects = 1;
  bool claimed = false;
};

/// A task that a worker has begun.
struct BegunTask {
  int64_t id = 0;
  Case subject;
  Stopwatch since;
};

/// Where a sample runs again before its error, or its lack of memory, is believed. So does one that
/// failed after an abort, in a fresh worker.
enum class Retry { none, same_worker, fresh_worker, after_abort };

struct PendingTask : FinishedTask {
  /// Unlike `number`, never used twice.
  int64_t id = 0;
  int64_t memory = 0;
  int64_t device_memory = 0;
  bool is_long = false;
  /// Runs with nothing beside it: to be timed on the host, or to find out whose fault something is.
  bool alone = false;

  /// The samples of a batch that died, which now run one at a time, and how it died.
  size_t suspect_begin = 0;
  size_t suspect_end = 0;
  std::optional<Outcome> batch_death;

  Retry retry = Retry::none;
  /// What the first try gave, in which worker, and whose kernel had run there last.
  Outcome first_try;
  int64_t first_worker = 0;
  std::optional<BegunTask> task_before;

  /// The retries of other tasks that may yet put their error down to this one.
  int awaited_retries = 0;
  std::vector<std::shared_ptr<UnclaimedFailure>> suspected_of;

  bool complete() const { return outcomes.size() == task.draws.size(); }
};

using PendingTasks = std::map<int64_t, PendingTask>;

/// What the program knows of a worker's doings.
struct WorkerState {
  int64_t id = 0;
  /// The tasks that it holds, oldest first.
  std::vector<int64_t> tasks;
  /// The task that is inside the backend, and how many samples its kernel is given.
  std::optional<int64_t> inside;
  int64_t samples_inside = 0;
  std::deque<BegunTask> history;
  /// The last task whose kernel ran without an error.
  std::optional<BegunTask> last_kernel;
  /// The first task that got an error. The device may be lost, so the results of the other tasks
  /// that entered the backend after it do not count.
  std::optional<int64_t> errored;
  std::set<int64_t> entered_after_error;
};

class Blame {
 public:
  explicit Blame(PendingTasks& pending) : pending_(pending) {}

  void entered(WorkerState& worker, int64_t task, int64_t samples) const;
  void left(WorkerState& worker, bool with_error) const;

  enum class Next { go_on, requeue_task, replace_worker };
  /// Adds to the task those outcomes that can be believed.
  Next finished(WorkerState& worker, int64_t task, std::vector<Outcome> outcomes);

  /// Returns false if every task that could have caused the death has been handed over.
  /// `may_be_crowding` is for a death that the tasks may have caused only by running at once.
  bool died(const WorkerState& worker, const Outcome& death, bool one_at_a_time,
            bool may_be_crowding);

  /// Whether the worker's next case may yet show that this task broke the device.
  static bool may_yet_blame(const WorkerState& worker, int64_t task);
  /// Gives a task that is about to be handed over the failures that no other has claimed.
  static void close(PendingTask& pending);

 private:
  bool doubts_skip(const WorkerState& worker, PendingTask& pending, const Outcome& skip);
  void doubt_error(const WorkerState& worker, PendingTask& pending, const Outcome& error);
  bool doubts_failure_after_abort(PendingTask& pending, std::vector<Outcome>& outcomes);
  void conclude_retry(PendingTask& pending, Outcome& second_try);
  void blame_death(const WorkerState& worker, PendingTask& pending, Outcome death);
  PendingTask* still_pending(const std::optional<BegunTask>& task) const;

  PendingTasks& pending_;
  /// The cases for which even a fresh worker had too little memory.
  std::set<std::string> too_large_;
  /// By op and message, the cases that abort a worker in which nothing had aborted before.
  std::map<std::pair<std::string_view, std::string>, std::set<std::string>> confirmed_aborts_;
  /// Whether an abort has been seen to break later cases, so that no worker may outlive one.
  bool aborts_do_damage_ = false;
};

/// What a sample gets if it lacked memory in a used process, and not in a fresh one.
Outcome leak_outcome(const Outcome& skip);

}  // namespace test_ops
