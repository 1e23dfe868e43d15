#include "harness/plan/test_run.hpp"

#include "harness/expectations/remote_support.hpp"
#include "harness/expectations/repeated_crashes.hpp"
#include "harness/plan/selection/launch_survey.hpp"
#include "harness/plan/start_order.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// A kernel that took the case supports it, whatever values it gave.
void keep_only_support(FinishedTask& finished) {
  finished.task.job = Job::ask_support;
  for (Outcome& outcome : finished.outcomes) {
    if (outcome.status == Status::inconclusive ||
        (outcome.status == Status::fail && outcome.kind != "error"))
      outcome = {};
  }
}

}  // namespace

void TestRun::run_cases(Target& target, const std::vector<Case>& cases, Job job) {
  const uint64_t tasks_per_case = (plan_.samples + samples_per_task - 1) / samples_per_task;
  // The tasks of one case already share the threads, and timings must keep their order. A run
  // that stops at a failure wants its first results soon.
  const bool may_reorder = job == Job::judge && plan_.max_failures == INT64_MAX &&
                           tasks_per_case == 1 && target.settings.isolate;
  const BackendInfo& info = target.runner->profile().info;
  // What a remote device lacks is learnt in the order of the cases.
  const bool mixes_sizes = !info.on_host && !info.claims_any_op;
  const std::vector<size_t> order =
      start_order(plan_.loads_of(cases), may_reorder ? target.settings.jobs : 1, mixes_sizes);
  const auto position_of = [&](uint64_t number) {
    return plan_.shard.index + number / tasks_per_case * plan_.shard.count;
  };
  const bool tries_for_support =
      job == Job::ask_support && (info.declines_late || info.claims_any_op);
  std::optional<RepeatedCrashes> crashes;
  const KnownFailures& listed = plan_.known.empty() ? KnownFailures::of_ggml() : plan_.known;
  if (!info.on_host && job == Job::judge && cases.size() > 1) crashes.emplace(listed, target);
  RemoteSupport remote(target);
  const auto reason_to_skip = [&](const Task& task, const std::vector<Outcome>& outcomes) {
    if (std::string reason = remote.reason_to_skip(task, outcomes); !reason.empty()) return reason;
    return crashes && !plan_.baseline.has_pass(target, task.subject)
               ? crashes->reason_to_skip(task, outcomes)
               : "";
  };
  RaceCases race_cases;
  uint64_t made = 0;
  const auto next = [&]() -> std::optional<Task> {
    if (made / tasks_per_case >= order.size()) return std::nullopt;
    const uint64_t number = order[made / tasks_per_case] * tasks_per_case + made % tasks_per_case;
    const uint64_t skipped = made++ % tasks_per_case * samples_per_task;
    const Case& subject = cases[position_of(number)];
    return Task{.subject = subject,
                .seed = plan_.seed,
                .draws = plan_.draws(subject, plan_.first_sample + skipped,
                                     std::min(samples_per_task, plan_.samples - skipped)),
                .job = tries_for_support ? Job::judge_briefly : job,
                .number = number,
                .may_be_fatal = crashes && listed.may_be_fatal(target, subject),
                .expects =
                    [&](const Task& task, Draw draw, const Outcome& failure) {
                      return listed.expects(target, task.subject, draw, failure);
                    },
                .reason_to_skip = reason_to_skip};
  };
  target.runner->run(next, [&](FinishedTask& finished) {
    if (tries_for_support) keep_only_support(finished);
    remote.review(finished);
    if (crashes) crashes->note(finished.task, finished.outcomes);
    if (plan_.checks_races) race_cases.note(finished);
    if (plan_.drafts_known) draft_.add_intermittent(target, finished.task);
    plan_.known.apply(target, finished);
    const auto amend = [&](Record& record) { record["position"] = position_of(finished.number); };
    for (size_t i = 0; i < finished.outcomes.size(); ++i) {
      if (!report_sample(target, finished, i, amend)) return false;
    }
    return true;
  });
  if (plan_.checks_races && info.scheduling == Scheduling::none && !reports_.stopped() &&
      (info.is_cuda() || !race_cases.empty()))
    check_races(target, race_cases, cases.size());
  if (plan_.shard.index == 0) {
    const auto profiles_of = [&](const Case& subject) { return plan_.profiles_of(subject); };
    plan_.baseline.for_each_missing(target, cases, profiles_of, [&](Record lost) {
      // No sample failed, but the selection as a whole.
      lost["replay"] = plan_.replay;
      reports_.add(std::move(lost));
    });
  }
}

void TestRun::check_races(Target& target, const RaceCases& candidates, size_t position) {
  const BackendInfo& info = target.runner->profile().info;
  Record summary = {{"type", "racecheck"}, {"backend", target.label()}, {"position", position}};
  const Stopwatch clock;
  try {
    require(info.why_kernels_are_unnamed.empty(), "{}", info.why_kernels_are_unnamed);
    const RaceCases::Picked picked = candidates.pick(kernels_of_build(info));
    if (picked.cases.empty()) return;
    const Target checked = target.sanitized("racecheck");
    require(checked.runner != nullptr, "{}", checked.problem);
    std::vector<Task> tasks;
    // A sample that the run has not had, so that each has one result.
    for (const Case& subject : picked.cases)
      tasks.push_back(
          {subject, plan_.seed, {{Profile::uniform, plan_.first_sample + plan_.samples}}});
    int64_t judged = 0;
    checked.runner->run(tasks_from(tasks), [&](FinishedTask& finished) {
      const Status status = finished.outcomes.at(0).status;
      judged += status == Status::skipped ? 0 : 1;
      if (!is_failure(status)) return true;
      plan_.known.apply(checked, finished);
      return report_sample(checked, finished, 0,
                           [&](Record& record) { record["position"] = position; });
    });
    if (!stop_reason().empty()) reports_.stop(stop_reason());
    summary.update(
        {{"cases", judged}, {"templates", picked.templates}, {"seconds", clock.seconds()}});
  } catch (const std::invalid_argument& problem) {
    summary["problem"] = problem.what();
  }
  reports_.add(std::move(summary));
}

bool TestRun::report_sample(const Target& target, const FinishedTask& finished, size_t index,
                            const std::function<void(Record&)>& amend) {
  const Task& task = finished.task;
  const Outcome& outcome = finished.outcomes[index];
  const auto add = [&](Record record) {
    amend(record);
    reports_.add(std::move(record));
  };
  reports_.advance(1, sample_cost(task.subject));
  if (task.job == Job::ask_support && !is_failure(outcome.status) &&
      outcome.status != Status::known) {
    Record record = target.case_record("support", task.subject);
    record.update({{"supported", outcome.status == Status::pass}, {"reason", outcome.reason}});
    add(std::move(record));
    return true;
  }
  Record record = target.result_record(task.seed, task.subject, task.draws[index], outcome);
  record["seconds"] = outcome.seconds;
  record.erase("timing");
  if (is_failure(outcome.status) && task.job == Job::judge) {
    rechecks_.classify(target, finished, index, record);
  } else if (is_failure(outcome.status)) {
    rechecks_.confirm_replay(target, task.seed, record);
  }
  if (is_failure(outcome.status)) {
    KnownFailures::of_ggml().label(target, task.subject, task.draws[index], outcome, record);
    if (plan_.drafts_known) draft_.add(target, record);
  }
  plan_.baseline.apply(target, task.seed, record);
  add(std::move(record));
  // A worker that took the task over does not know how its first samples fared.
  if (outcome.extra.contains("timing") &&
      std::ranges::count(finished.outcomes, Status::pass, &Outcome::status) ==
          std::ssize(task.draws)) {
    Record perf = target.case_record("perf", task.subject);
    perf.update(outcome.extra["timing"]);
    perf.update({{"cache", task.job == Job::time_cold ? "cold" : "warm"},
                 {"launches", target.settings.dependent_launches ? "dependent" : "back-to-back"},
                 {"path", outcome.path}});
    add(std::move(perf));
  }
  return reports_.failures() < plan_.max_failures || reports_.stop("--max-failures was reached");
}

}  // namespace test_ops
