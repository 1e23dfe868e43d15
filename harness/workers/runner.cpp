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
