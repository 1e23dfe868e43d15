#include "harness/runner.hpp"

#include "harness/evaluator.hpp"
#include "harness/files.hpp"
#include "harness/stop.hpp"
#include "harness/supervisor.hpp"

namespace test_ops {
namespace {

/// For debuggers: a crash here ends the program.
class InProcessRunner final : public Runner, TaskObserver {
 public:
  InProcessRunner(const BackendSpec& spec, const RunSettings& settings)
      : evaluator_(spec, settings), profile_(evaluator_.profile()) {}

  const BackendProfile& profile() const override { return profile_; }

  void run(const TaskSource& next, const TaskSink& sink) override {
    for (int64_t number = 0; stop_reason().empty(); ++number) {
      std::optional<Task> task = next();
      if (!task) return;
      current_ = {number, std::move(*task), {}, {}};
      evaluator_.run(current_.task, *this);
      if (!sink(current_)) return;
    }
  }

 private:
  void finished(std::vector<Outcome> outcomes) override {
    current_.outcomes.insert(current_.outcomes.end(), outcomes.begin(), outcomes.end());
  }

  Evaluator evaluator_;
  BackendProfile profile_;
  FinishedTask current_;
};

}  // namespace

TaskSource tasks_from(const std::vector<Task>& tasks) {
  return [&tasks, next = tasks.begin()]() mutable {
    return next == tasks.end() ? std::nullopt : std::optional(*next++);
  };
}

std::vector<FinishedTask> Runner::run_all(const std::vector<Task>& tasks) {
  std::vector<FinishedTask> results;
  run(tasks_from(tasks), [&](FinishedTask& finished) {
    results.push_back(std::move(finished));
    return true;
  });
  return results;
}

std::unique_ptr<Runner> start_runner(const BackendSpec& spec, const RunSettings& settings) {
  if (settings.isolate) return std::make_unique<Supervisor>(spec, settings);
  OutputFile::standard();
  return std::make_unique<InProcessRunner>(spec, settings);
}

}  // namespace test_ops
