#pragma once

#include <deque>
#include <list>
#include <map>

#include "harness/runner.hpp"
#include "harness/stop.hpp"
#include "harness/worker/process.hpp"

namespace test_ops {

/// Runs tasks in worker processes. A death or a hang costs one sample: the rest of what the worker
/// held goes to its successor.
class Supervisor final : public Runner {
 public:
  Supervisor(const BackendSpec& spec, const RunSettings& settings);

  const BackendProfile& profile() const override { return profile_; }
  void run(const TaskSource& next, const TaskSink& finished) override;

 private:
  struct Pending : FinishedTask {
    int64_t memory = 0;
    /// Runs with nothing beside it: to be timed on the host, or after a death that could not be
    /// pinned on one task.
    bool alone = false;
    /// The end of a batch that died, which now runs one sample at a time, and how it died.
    size_t suspect_end = 0;
    size_t suspect_begin = 0;
    std::optional<Outcome> batch_death;

    bool complete() const { return outcomes.size() == task.draws.size(); }
  };

  struct Worker {
    explicit Worker(const Opening& opening) : process(opening) {}

    WorkerProcess process;
    bool ready = false;
    /// The tasks that it holds, oldest first.
    std::vector<int64_t> tasks;
    /// The task that is inside the backend, and with how many samples.
    std::optional<int64_t> inside;
    int64_t samples_inside = 0;
    Stopwatch since_last_word;
    std::deque<std::pair<int64_t, Case>> history;
  };

  void admit(const TaskSource& next);
  void dispatch();
  Worker* worker_for(const Pending& pending);
  void listen();
  void handle(Worker& worker, const Json& message);
  void accept_outcomes(Worker& worker, int64_t number, const Json& outcomes);
  void bury(Worker& worker, bool timed_out);
  Outcome death_of(Worker& worker, bool timed_out) const;
  void blame(Worker& worker, Pending& pending, const Outcome& death);
  static void attach_history(const Worker& worker, Pending& pending);
  double patience(const Worker& worker) const;
  bool deliver(const TaskSink& finished);
  void check_sanitizer_at_end();

  Opening opening_;
  BackendProfile profile_;
  Types types_;
  int64_t memory_budget_;
  std::list<Worker> workers_;

  std::map<int64_t, Pending> pending_;
  /// The pending tasks that no worker holds, in order.
  std::deque<int64_t> waiting_;
  int64_t admitted_ = 0;
  bool source_ended_ = false;
};

}  // namespace test_ops
