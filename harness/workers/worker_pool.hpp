#pragma once

#include <list>

#include "harness/workers/blame.hpp"
#include "harness/workers/processes/process.hpp"

namespace test_ops {

struct Worker : WorkerState {
  explicit Worker(const Opening& opening) : process(opening) {}

  WorkerProcess process;
  bool ready = false;
  bool was_spare = false;
  /// It takes only the tasks that may end it.
  bool is_expendable = false;
  Stopwatch since_last_word;
};

/// The worker processes of one backend: how many it gets, and when they start.
class WorkerPool {
 public:
  /// `requeue` takes the tasks of a worker that has to go. Throws Unavailable.
  WorkerPool(const BackendSpec& spec, const RunSettings& settings,
             std::function<void(const std::vector<int64_t>&)> requeue);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  const Opening& opening() const { return opening_; }
  const BackendProfile& profile() const { return profile_; }
  /// How long the worker may be silent.
  double seconds_allowed(const Worker& worker) const;

  /// The one to take a task, or null if all have enough. A long task takes a thread's three slots.
  Worker* with_room(const std::function<bool(int64_t)>& is_long);
  /// Whether the device has room for a second process, whose death leaves the first one warm.
  bool can_spare_a_worker() const { return most_spares_ > 0; }
  /// Null while it is busy, or has not started.
  Worker* expendable();
  /// All workers must be idle.
  Worker& fresh();
  /// Ends all but this one, which frees their memory. They must be idle.
  void keep_only(const Worker* kept);

  void note_ready(Worker& worker);
  void note_loss() { wants_spares_ = true; }
  void do_without_spares();
  void end_spares() { spares_.clear(); }

  std::list<Worker> workers;

 private:
  Worker& start(std::list<Worker>& among);
  Worker& add();
  void start_spares();
  bool has_ready_spare();
  // These return its profile.
  Json await_start(Worker& worker) const;
  Json start_remote();

  Opening opening_;
  std::function<void(const std::vector<int64_t>&)> requeue_;
  BackendProfile profile_;
  size_t most_workers_ = 1;
  /// Started ahead, since a device takes a second to open.
  std::list<Worker> spares_;
  size_t most_spares_ = 0;
  bool wants_spares_ = false;
  int64_t started_ = 0;
};

}  // namespace test_ops
