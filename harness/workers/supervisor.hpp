#pragma once

#include "harness/workers/worker_pool.hpp"

namespace test_ops {

/// Runs tasks in worker processes, and hands over their results in order. What a worker held when
/// it died, hung or was replaced goes to its successor.
class Supervisor final : public Runner {
 public:
  Supervisor(const BackendSpec& spec, const RunSettings& settings);

  const BackendProfile& profile() const override { return pool_.profile(); }
  void run_tasks(const TaskSource& next, const TaskSink& finished) override;

 private:
  void admit(const TaskSource& next);
  /// The outcome of each sample of a task that no worker could run.
  std::optional<Outcome> refusal_of(const PendingTask& pending, const Graph& graph) const;
  void enqueue(const PendingTask& pending);
  void dispatch(std::set<int64_t>& queue);
  bool has_memory_for(const PendingTask& pending) const;
  Worker* worker_for(const PendingTask& pending);
  Worker* worker_for_retry(const PendingTask& pending);
  void requeue(const std::vector<int64_t>& tasks);
  void listen();
  /// These two return whether the worker is still of use.
  bool attend_to(Worker& worker, bool readable);
  bool handle(Worker& worker, const Json& message);
  enum class Loss { ended, timed_out, corrupt_channel };
  void handle_loss(Worker& worker, Loss loss);
  bool can_deliver() const;
  bool deliver(const TaskSink& finished);
  void abandon(const TaskSink& finished);
  void check_sanitizer_at_end();

  const BackendInfo& info() const { return profile().info; }
  const RunSettings& settings() const { return pool_.opening().settings; }

  WorkerPool pool_;
  Types types_;
  int64_t memory_budget_;
  /// The host's threads, which a sanitizer's settings do not tell.
  size_t jobs_;

  PendingTasks pending_;
  Blame blame_{pending_};
  /// The pending tasks that no worker holds.
  std::set<int64_t> waiting_;
  /// Likewise, for the expendable worker. The others need not wait for its restarts.
  std::set<int64_t> set_aside_;
  int64_t next_id_ = 0;
  std::map<int64_t, int64_t> ids_by_number_;
  int64_t admitted_ = 0;
  int64_t delivered_ = 0;
  bool source_ended_ = false;
  /// How a worker died after its last result was handed over.
  std::string late_death_;
};

}  // namespace test_ops
