#pragma once

#include <list>

#include "harness/workers/blame.hpp"
#include "harness/workers/process.hpp"

namespace test_ops {

/// Runs tasks in worker processes, and hands over their results in order. What a worker held when
/// it died, hung or was replaced goes to its successor.
class Supervisor final : public Runner {
 public:
  Supervisor(const BackendSpec& spec, const RunSettings& settings);
  ~Supervisor() override;

  const BackendProfile& profile() const override { return profile_; }
  void run_tasks(const TaskSource& next, const TaskSink& finished) override;

 private:
  struct Worker : WorkerState {
    explicit Worker(const Opening& opening) : process(opening) {}

    WorkerProcess process;
    bool ready = false;
    bool was_spare = false;
    Stopwatch since_last_word;
  };

  Worker& start_worker();
  Worker& add_worker();
  void start_spares();
  void do_without_spares();
  // These return its profile.
  Json await_start(Worker& worker) const;
  Json start_remote_worker();
  void admit(const TaskSource& next);
  /// The outcome of each sample of a task that no worker could run.
  std::optional<Outcome> refusal_of(const PendingTask& pending, const Graph& graph) const;
  void dispatch();
  Worker* worker_for(const PendingTask& pending);
  Worker* worker_for_retry(const PendingTask& pending);
  void requeue(const std::vector<int64_t>& tasks);
  void listen();
  /// These two return whether the worker is still of use.
  bool attend_to(Worker& worker, bool readable);
  bool handle(Worker& worker, const Json& message);
  enum class Loss { ended, timed_out, corrupt_channel };
  void handle_loss(Worker& worker, Loss loss);
  double seconds_allowed(const Worker& worker) const;
  bool can_deliver() const;
  bool deliver(const TaskSink& finished);
  void abandon(const TaskSink& finished);
  void check_sanitizer_at_end();

  Opening opening_;
  BackendProfile profile_;
  Types types_;
  int64_t memory_budget_;
  size_t most_workers_ = 1;
  size_t threads_per_worker_ = 1;
  std::list<Worker> workers_;
  /// Started ahead, from the first death on, since a device takes a second to open.
  std::list<Worker> spares_;
  size_t most_spares_ = 0;
  bool has_lost_worker_ = false;
  int64_t workers_started_ = 0;

  PendingTasks pending_;
  Blame blame_{pending_};
  /// The pending tasks that no worker holds.
  std::set<int64_t> waiting_;
  int64_t next_id_ = 0;
  std::map<int64_t, int64_t> ids_by_number_;
  int64_t admitted_ = 0;
  int64_t delivered_ = 0;
  bool source_ended_ = false;
  /// How a worker died after its last result was handed over.
  std::string late_death_;
};

}  // namespace test_ops
