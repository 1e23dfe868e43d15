#include "harness/plan/recheck.hpp"

#include "harness/stop.hpp"
#include "harness/workers/protocol.hpp"
#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

/// The outcomes of one of the tasks, in a fresh worker.
std::vector<Outcome> run_afresh(const Target& target, const std::vector<Task>& tasks, size_t which,
                                int repeat = 1) {
  RunSettings settings = target.settings;
  settings.jobs = 1;
  settings.repeat = repeat;
  settings.dump_dir.clear();
  const std::vector<FinishedTask> results = start_runner(target.spec, settings)->run_all(tasks);
  if (!stop_reason().empty()) throw Unavailable(stop_reason());
  return results.at(which).outcomes;
}

bool same_failure(const Outcome& a, const Outcome& b) {
  const bool same_error =
      std::isnan(a.nmse) ? std::isnan(b.nmse) : std::abs(a.nmse - b.nmse) <= 0.01 * a.nmse;
  return is_failure(b.status) && a.kind == b.kind && same_error;
}

Json stability_in_fresh_workers(const Target& target, const FinishedTask& finished, size_t failed) {
  const Task& task = finished.task;
  const Outcome& original = finished.outcomes[failed];
  const Draw draw = task.draws[failed];
  // A replay line runs the same samples of each profile, so the task is extended to that form.
  std::vector<Profile> profiles;
  for (const Draw& earlier : task.draws) {
    if (profiles.empty() || profiles.back() != earlier.profile) profiles.push_back(earlier.profile);
  }
  const uint64_t first = task.draws.front().index;
  const uint64_t samples = task.draws.back().index - first + 1;
  const auto replay_of = [&](const std::vector<Case>& cases) {
    return target.replay_line(task.seed, cases, profiles, first, samples);
  };
  if (original.extra.contains("next_case")) {
    const Case next = target.parse(original.extra["next_case"]);
    const std::vector<Outcome> again = run_afresh(
        target, {{task.subject, task.seed, task.draws}, {next, task.seed, task.draws}}, 0);
    if (!std::ranges::any_of(again, is_failure, &Outcome::status)) return {{"stability", "racy"}};
    return {{"stability", "breaks the next case"}, {"replay", replay_of({task.subject, next})}};
  }

  // A wait or a death is slow, so it is repeated less, as is what needs a new worker each time.
  const size_t runs = original.status == Status::timeout || original.kind == "leak" ? 1
                      : original.status == Status::crash                            ? 2
                                                                                    : 10;
  const auto alone = run_afresh(
      target, {{task.subject, task.seed, std::vector(runs, draw), Job::judge_briefly}}, 0);
  if (is_failure(alone[0].status)) {
    // It needs no earlier sample. Stale memory may still change its error from run to run.
    const bool steady = std::ranges::all_of(alone, is_failure, &Outcome::status);
    return {{"stability", steady ? "steady" : "racy"}};
  }

  for (std::vector<Case> cases : {std::vector<Case>{}, finished.earlier_cases}) {
    cases.push_back(task.subject);
    std::vector<Task> tasks;
    for (const Case& subject : cases)
      tasks.push_back({subject, task.seed, task.draws, Job::judge_briefly});
    size_t recurrences = 0;
    while (recurrences < runs &&
           same_failure(original, run_afresh(target, tasks, tasks.size() - 1)[failed]))
      ++recurrences;
    if (recurrences == runs) {
      return {{"stability", "depends on earlier samples"}, {"replay", replay_of(cases)}};
    }
  }
  return {{"stability", original.kind == "leak" ? "depends on earlier samples" : "racy"}};
}

}  // namespace

bool Rechecks::may_try(const Target& target, Record& failure) {
  // A GPU takes a second to start each of those workers, and the run waits for them.
  constexpr double most_device_seconds = 15;
  if (target.settings.isolate && device_seconds_ < most_device_seconds && tried_++ < most_rechecks)
    return true;
  if (failure.value("kind", "") == "leak" || failure.contains("next_case") ||
      unsteady_ops_.contains(failure["op"]))
    failure["replay"] = run_replay_;
  return false;
}

std::string Rechecks::persistent_replay(const Target& target, const Task& sample,
                                        int threads) const {
  constexpr int tries = 100;
  if (!is_failure(run_afresh(target, {sample}, 0, tries).at(0).status)) return run_replay_;
  Target repeating{target.spec, target.settings, nullptr, {}};
  // A race that showed once in those tries is then all but sure to show.
  repeating.settings.repeat = std::max(10 * tries, target.settings.repeat);
  const Draw draw = sample.draws[0];
  return repeating.replay_line(sample.seed, {sample.subject}, {draw.profile}, draw.index, 1,
                               threads);
}

void Rechecks::classify(const Target& target, const FinishedTask& finished, size_t failed,
                        Record& failure) {
  if (!may_try(target, failure)) return;
  const Task& task = finished.task;
  const Stopwatch clock;
  try {
    const Json found = stability_in_fresh_workers(target, finished, failed);
    if (found["stability"] != "steady") unsteady_ops_.insert(failure["op"].get<std::string>());
    if (found.contains("replay")) {
      failure["replay"] = found["replay"];
    } else if (found["stability"] != "steady") {
      failure["replay"] = persistent_replay(
          target, {task.subject, task.seed, {task.draws[failed]}, Job::judge_briefly},
          finished.outcomes[failed].threads);
    }
    failure["recheck"] = found;
  } catch (const std::runtime_error& error) {
    failure["recheck"] = {{"stability", std::string("not rechecked: ") + error.what()}};
  }
  if (!target.runner->profile().info.on_host) device_seconds_ += clock.seconds();
}

void Rechecks::confirm_replay(const Target& target, uint64_t seed, Record& failure) {
  // Each try of a hang would take the whole timeout.
  if (failure["status"] == status_name(Status::timeout) || !may_try(target, failure)) return;
  const Task sample{target.parse(failure["case"]),
                    seed,
                    {{profile_named(failure["data"].get<std::string>()), failure["sample"]}},
                    Job::judge_briefly};
  // A race may well fail once.
  Task thrice = sample;
  thrice.draws.resize(3, sample.draws[0]);
  try {
    if (std::ranges::all_of(run_afresh(target, {thrice}, 0), is_failure, &Outcome::status)) return;
    unsteady_ops_.insert(failure["op"].get<std::string>());
    failure["replay"] = persistent_replay(target, sample, failure.value("threads", 0));
  } catch (const std::runtime_error& error) {
    failure["notes"].push_back(std::string("its replay line was not tried: ") + error.what());
  }
}

}  // namespace test_ops
