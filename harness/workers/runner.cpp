#include "harness/workers/runner.hpp"

#include "harness/files.hpp"
#include "harness/workers/in_process.hpp"
#include "harness/workers/supervisor.hpp"

namespace test_ops {

TaskSource tasks_from(const std::vector<Task>& tasks) {
  return [&tasks, next = tasks.begin()]() mutable {
    return next == tasks.end() ? std::nullopt : std::optional(*next++);
  };
}

void Runner::run(const TaskSource& next, const TaskSink& finished) {
  // The threads are noted here, since a worker that dies cannot tell.
  run_tasks(next, [&](FinishedTask& done) {
    for (size_t i = 0; i < done.outcomes.size(); ++i)
      done.outcomes[i].threads = threads_for(profile().info, done.task, done.task.draws[i]);
    return finished(done);
  });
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
  return start_in_process(spec, settings);
}

}  // namespace test_ops
