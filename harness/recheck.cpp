#include "harness/recheck.hpp"

#include "harness/stop.hpp"

namespace test_ops {
namespace {

/// The outcomes of the last task, in a fresh worker.
std::vector<Outcome> run_afresh(const Target& target, const std::vector<Task>& tasks) {
  RunSettings settings = target.settings;
  settings.jobs = 1;
  settings.repeat = 1;
  settings.dump_dir.clear();
  const std::vector<FinishedTask> results = start_runner(target.spec, settings)->run_all(tasks);
  if (!stop_reason().empty()) throw Unavailable(stop_reason());
  return results.back().outcomes;
}

bool same_failure(const Outcome& a, const Outcome& b) {
  const bool same_error =
      std::isnan(a.nmse) ? std::isnan(b.nmse) : std::abs(a.nmse - b.nmse) <= 0.01 * a.nmse;
  return is_failure(b.status) && a.kind == b.kind && same_error;
}

Json classify(const Target& target, const FinishedTask& finished, size_t failed) {
  const Task& task = finished.task;
  const Outcome& original = finished.outcomes[failed];
  const Draw draw = task.draws[failed];
  // A wait or a death is slow, so it is repeated less.
  const size_t runs = original.status == Status::timeout ? 1
                      : original.status == Status::crash ? 2
                                                         : 10;
  const auto alone =
      run_afresh(target, {{task.subject, task.seed, std::vector(runs, draw), Job::judge_briefly}});
  if (is_failure(alone[0].status)) {
    // It needs no earlier sample. Stale memory may still change its error from run to run.
    const bool steady = std::ranges::all_of(
        alone, [](const Outcome& outcome) { return is_failure(outcome.status); });
    return {{"stability", steady ? "steady" : "racy"}};
  }

  // A replay line runs the same samples of each profile, so the task is extended to that form.
  std::vector<Profile> profiles;
  for (const Draw& earlier : task.draws) {
    if (profiles.empty() || profiles.back() != earlier.profile) profiles.push_back(earlier.profile);
  }
  const uint64_t first = task.draws.front().index;
  const uint64_t samples = task.draws.back().index - first + 1;
  for (std::vector<Case> cases : {std::vector<Case>{}, finished.earlier_cases}) {
    cases.push_back(task.subject);
    std::vector<Task> tasks;
    for (const Case& subject : cases)
      tasks.push_back({subject, task.seed, task.draws, Job::judge_briefly});
    size_t recurrences = 0;
    while (recurrences < runs && same_failure(original, run_afresh(target, tasks)[failed]))
      ++recurrences;
    if (recurrences == runs) {
      return {{"stability", "depends on earlier samples"},
              {"replay", target.replay_line(task.seed, cases, profiles, first, samples)}};
    }
  }
  return {{"stability", "racy"}};
}

}  // namespace

Json recheck(const Target& target, const FinishedTask& finished, size_t failed) {
  try {
    return classify(target, finished, failed);
  } catch (const Unavailable& error) {
    return {{"stability", std::string("not rechecked: ") + error.what()}};
  }
}

}  // namespace test_ops
