#include "harness/search/sweep.hpp"

#include <deque>

#include "harness/plan/recheck.hpp"
#include "harness/search/distribution.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

/// The fixed limit of test-backend-ops: that of the case, else of its op, else the usual one.
double classic_limit(const Rules& classic, const BackendTraits& traits, const Case& subject) {
  constexpr double usual = 1e-7;
  if (const auto own = classic.find(traits, subject).threshold) return *own;
  return classic.find(traits, Case(subject.op())).threshold.value_or(usual);
}

/// Cuts the samples of each case and profile into tasks.
class SweepTasks {
 public:
  SweepTasks(const std::vector<Case>& cases, const Plan& plan, const Target& target)
      : cases_(cases),
        plan_(plan),
        target_(target),
        range_(shard_samples(plan)),
        sample_(range_.first) {}

  std::optional<Task> next() {
    if (sample_ == range_.second) {
      sample_ = range_.first;
      ++position_;
    }
    if (position_ >= cases_.size() * plan_.profiles.size() || range_.first == range_.second)
      return std::nullopt;
    Task task{cases_[position_ / plan_.profiles.size()], plan_.seed, {}, Job::judge_briefly};
    task.batch = sweep_batch(task.subject, target_.settings);
    const uint64_t even_share = (range_.second - range_.first) / target_.settings.jobs + 1;
    const uint64_t count = std::min({range_.second - sample_, even_share,
                                     static_cast<uint64_t>(batches_per_task * task.batch)});
    const Profile profile = plan_.profiles[position_ % plan_.profiles.size()];
    for (uint64_t i = 0; i < count; ++i)
      task.draws.push_back({profile, plan_.first_sample + sample_++});
    positions_.push_back(position_);
    return task;
  }

  /// Which case and profile a task belongs to. Ask in the order of the tasks.
  size_t position_of(int64_t task) {
    for (; first_task_ < task; ++first_task_) positions_.pop_front();
    return positions_.front();
  }

 private:
  const std::vector<Case>& cases_;
  const Plan& plan_;
  const Target& target_;
  std::pair<uint64_t, uint64_t> range_;
  size_t position_ = 0;
  uint64_t sample_;
  std::deque<size_t> positions_;
  int64_t first_task_ = 0;
};

}  // namespace

int64_t sweep_batch(const Case& subject, const RunSettings& settings) {
  // A batch hides the cost of reaching the device, and still fits in a core's cache.
  constexpr int64_t batch_bytes = 1 << 20;
  if (!settings.sanitizer.empty() || !settings.dump_dir.empty()) return 1;
  return std::clamp<int64_t>(batch_bytes / graph_of(subject).bytes(), 1, 128);
}

std::pair<uint64_t, uint64_t> shard_samples(const Plan& plan) {
  const auto edge = [&](uint64_t shard) { return plan.samples * shard / plan.shard.count; };
  return {edge(plan.shard.index), edge(plan.shard.index + 1)};
}

void run_sweeps(Target& target, const std::vector<Case>& cases, const Plan& plan,
                std::optional<double> limit, Reports& reports) {
  const Rules classic = load_rules(classic_rules_text(), "classic.toml");
  SweepTasks tasks(cases, plan, target);
  Rechecks rechecks(plan.replay);
  Record record;
  std::optional<Distribution> distribution;
  const auto flush = [&] {
    if (!distribution) return;
    distribution->write_to(record);
    distribution.reset();
    for (Record& failure : record["failed"]) rechecks.confirm_replay(target, plan.seed, failure);
    reports.add(record);
  };
  const auto take = [&](FinishedTask& finished) {
    const Task& task = finished.task;
    const size_t position = tasks.position_of(finished.number);
    if (!distribution || record["position"] != position) {
      flush();
      record = target.case_record("sweep", task.subject);
      record.update({{"data", profile_name(task.draws[0].profile)}, {"position", position}});
      const BackendTraits& traits = target.runner->profile().info.traits;
      distribution.emplace(limit.value_or(classic_limit(classic, traits, task.subject)));
    }
    plan.known.apply(target, finished);
    for (size_t i = 0; i < finished.outcomes.size(); ++i) {
      const Outcome& outcome = finished.outcomes[i];
      distribution->add(outcome, [&] {
        return target.result_record(task.seed, task.subject, task.draws[i], outcome);
      });
    }
    reports.advance(std::ssize(finished.outcomes));
    return reports.failures() + distribution->failures() < plan.max_failures ||
           reports.stop("--max-failures was reached");
  };
  try {
    target.runner->run([&] { return tasks.next(); }, take);
  } catch (const std::runtime_error&) {
    flush();
    throw;
  }
  flush();
}

}  // namespace test_ops
