#include "harness/test_run.hpp"

#include "harness/recheck.hpp"

namespace test_ops {

void TestRun::run_cases(Target& target, const std::vector<Case>& cases, Job job) {
  constexpr uint64_t samples_per_task = 64;
  const uint64_t tasks_per_case = (plan_.samples + samples_per_task - 1) / samples_per_task;
  const auto position_of = [&](uint64_t task) {
    return plan_.shard.index + task / tasks_per_case * plan_.shard.count;
  };
  uint64_t made = 0;
  const auto next = [&]() -> std::optional<Task> {
    const size_t position = position_of(made);
    if (position >= cases.size()) return std::nullopt;
    const uint64_t skipped = made++ % tasks_per_case * samples_per_task;
    return Task{cases[position], plan_.seed,
                plan_.draws(plan_.first_sample + skipped,
                            std::min(samples_per_task, plan_.samples - skipped)),
                job};
  };
  target.runner->run(next, [&](FinishedTask& finished) {
    return report(target, finished,
                  [&](Record& record) { record["position"] = position_of(finished.number); });
  });
  if (plan_.shard.index == 0) {
    for (const Record& lost : plan_.baseline.missing(target, cases)) reports_.add(lost);
  }
}

bool TestRun::report(const Target& target, FinishedTask& finished,
                     const std::function<void(Record&)>& amend) {
  const Task& task = finished.task;
  const auto add = [&](Record record) {
    amend(record);
    reports_.add(std::move(record));
  };
  plan_.known.apply(target, finished);
  for (size_t i = 0; i < finished.outcomes.size(); ++i) {
    Outcome& outcome = finished.outcomes[i];
    reports_.advance(1);
    if (task.job == Job::ask_support && !is_failure(outcome.status) &&
        outcome.status != Status::known) {
      Record record = target.case_record("support", task.subject);
      record.update({{"supported", outcome.status == Status::pass}, {"reason", outcome.reason}});
      add(std::move(record));
      continue;
    }
    const Json timing = outcome.extra.contains("timing") ? outcome.extra["timing"] : Json();
    if (!timing.is_null()) outcome.extra.erase("timing");
    Record record = target.result_record(task.seed, task.subject, task.draws[i], outcome);
    if (is_failure(outcome.status) && task.job == Job::judge && target.settings.isolate &&
        rechecks_++ < most_rechecks) {
      record["recheck"] = recheck(target, finished, i);
    }
    plan_.baseline.apply(record);
    add(std::move(record));
    if (!timing.is_null()) {
      Record perf = target.case_record("perf", task.subject);
      perf.update(timing);
      perf.update(
          {{"cache", task.job == Job::time_cold ? "cold" : "warm"}, {"path", outcome.path}});
      add(std::move(perf));
    }
    if (reports_.failures() >= plan_.max_failures)
      return reports_.stop("--max-failures was reached");
  }
  return true;
}

}  // namespace test_ops
