#include "harness/workers/in_process.hpp"

#include <condition_variable>
#include <future>
#include <thread>

#include "harness/samples/evaluator.hpp"
#include "harness/search/failure.hpp"
#include "harness/workers/processes/backend_exit.hpp"
#include "harness/workers/supervisor.hpp"

namespace test_ops {
namespace {

/// The backend has a thread of its own, so that a stop signal ends the run even if a kernel hangs.
/// The thread shares this object, since it may never return.
class BackendThread final : public TaskObserver {
 public:
  static std::shared_ptr<BackendThread> start() {
    auto self = std::make_shared<BackendThread>();
    std::thread([self] { self->serve(); }).detach();
    return self;
  }

  /// Runs `action` there, and throws what it throws. Returns false if it will not return.
  bool call(std::function<void()> action) {
    if (stuck_) return false;
    std::packaged_task<void()> job(std::move(action));
    std::future<void> result = job.get_future();
    {
      const std::lock_guard lock(mutex_);
      job_ = std::move(job);
    }
    wake_.notify_one();
    while (result.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      // A deadline must not end a debugger's session, so only a signal ends the wait.
      stuck_ = stop_signal() != 0;
      if (stuck_) return false;
    }
    result.get();
    return true;
  }

  void close() {
    call([this] {
      evaluator.reset();
      closed_ = true;
    });
  }

  std::vector<Outcome> take_outcomes() {
    const std::lock_guard lock(mutex_);
    return std::exchange(outcomes_, {});
  }

  std::optional<Evaluator> evaluator;

 private:
  void serve() {
    while (!closed_) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return job_.valid(); });
      std::packaged_task<void()> job = std::move(job_);
      lock.unlock();
      job();
    }
  }

  void finished(std::vector<Outcome> outcomes) override {
    const std::lock_guard lock(mutex_);
    outcomes_.insert(outcomes_.end(), outcomes.begin(), outcomes.end());
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::packaged_task<void()> job_;
  std::vector<Outcome> outcomes_;
  bool stuck_ = false;
  bool closed_ = false;
};

class InProcessRunner final : public Runner {
 public:
  InProcessRunner(BackendSpec spec, RunSettings settings)
      : spec_(std::move(spec)), settings_(std::move(settings)) {}
  ~InProcessRunner() override { thread_->close(); }

  void open() {
    if (!thread_->call([&thread = *thread_, spec = spec_, settings = settings_] {
          thread.evaluator.emplace(spec, settings);
        })) {
      throw Unavailable("while starting, " + stop_reason());
    }
    profile_ = thread_->evaluator->profile();
  }

  const BackendProfile& profile() const override { return profile_; }

  void run_tasks(const TaskSource& next, const TaskSink& sink) override {
    for (int64_t number = 0; stop_reason().empty(); ++number) {
      std::optional<Task> task = next();
      if (!task) return;
      if (std::exchange(task->number, std::nullopt).value_or(number) != number)
        throw std::logic_error("tasks in this process must come in their order");
      thread_->call([&thread = *thread_, own = *task] { thread.evaluator->run(own, thread); });
      FinishedTask finished{number, *task, thread_->take_outcomes(), {}};
      check_for_leak(finished);
      if (!finished.outcomes.empty() && !sink(finished)) return;
    }
  }

 private:
  /// This process cannot be replaced, but a worker can show that it has lost memory.
  void check_for_leak(FinishedTask& finished) const {
    const auto skip = std::ranges::find(finished.outcomes, Status::skipped, &Outcome::status);
    if (skip == finished.outcomes.end()) return;
    Task task = finished.task;
    task.draws.erase(task.draws.begin(), task.draws.begin() + (skip - finished.outcomes.begin()));
    for (const FinishedTask& fresh : Supervisor(spec_, settings_).run_all({task})) {
      if (fresh.outcomes[0].status != Status::skipped) *skip = leak_outcome(*skip);
    }
  }

  BackendSpec spec_;
  RunSettings settings_;
  std::shared_ptr<BackendThread> thread_ = BackendThread::start();
  BackendProfile profile_;
};

}  // namespace

std::unique_ptr<Runner> start_in_process(const BackendSpec& spec, const RunSettings& settings) {
  fail_on_early_exit();
  auto runner = std::make_unique<InProcessRunner>(spec, settings);
  try {
    runner->open();
  } catch (const std::runtime_error& error) {
    throw Unavailable(error_text(error));
  }
  return runner;
}

}  // namespace test_ops
