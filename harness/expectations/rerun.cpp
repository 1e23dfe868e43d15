#include "harness/expectations/rerun.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "harness/plan/test_run.hpp"
#include "harness/search/sweep.hpp"
#include "harness/workers/protocol.hpp"
#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

void note_differences(const Record& run, const Record& before, const Target& target, Record& now) {
  const auto compare = [&](std::string_view what, const Json& then, const Json& current) {
    if (then != current)
      now["notes"].push_back(
          fmt::format("{} differs: {} then, {} now", what, then.dump(), current.dump()));
  };
  if (!before.value("inputs", "").empty() && !now.value("inputs", "").empty())
    compare("the inputs' digest", before["inputs"], now["inputs"]);
  for (const Json& device : run.value("devices", Json::array())) {
    if (device.at("backend") != before["backend"]) continue;
    compare("the device", device.value("description", ""), target.description()["description"]);
    compare("the library", device.value("details", Json::object()),
            target.description()["details"]);
  }
  compare("the GGML_* environment", run.value("environment", Json::object()), ggml_environment());
}

/// The sample alone is no failure, so `rerun_replay` takes the place of its replay line.
void fail_if_not_judged(Record& now, const std::string& rerun_replay) {
  const std::string status = now["status"];
  if (status != "unsupported" && status != "skipped" && status != "inconclusive") return;
  now["reason"] = fmt::format("failed before, and is now {}, so it is not shown to be mended: {}",
                              status, now["reason"].get<std::string>());
  now.update(
      {{"status", status_name(Status::fail)}, {"kind", "not-judged"}, {"replay", rerun_replay}});
}

std::string stability_of(const Record& failure) {
  if (failure.value("kind", "") == "baseline") return "steady";
  return failure.value("recheck", Json::object()).value("stability", "");
}

class Rerun {
 public:
  Rerun(Target& target, const RecordedRun& recorded, const Plan& plan, Reports& reports)
      : target_(target),
        recorded_(recorded),
        plan_(plan),
        reports_(reports),
        tests_(plan, reports) {}

  void run(const std::vector<const Record*>& failures) {
    for (const Record* failure : failures) {
      const Draw draw{profile_named((*failure)["data"].get<std::string>()), (*failure)["sample"]};
      open_.push_back(
          {failure, {0, {target_.parse((*failure)["case"]), plan_.seed, {draw}}, {}, {}}});
    }
    try_alone(1, [](const Record& /*failure*/) { return true; });
    for (const Open& open : open_) {
      if (!open.reported) replay(samples_named_by(*open.failure), 1, "");
    }
    replay_recorded_runs();
    // In growing rounds, since each try of a crash or a hang is slow.
    try_alone(3, [](const Record& /*failure*/) { return true; });
    try_alone(10, [](const Record& failure) { return stability_of(failure) != "steady"; });
    for (int round = 0; round < 3; ++round) {
      try_alone(30, [](const Record& failure) {
        return stability_of(failure) != "steady" && !stability_of(failure).starts_with("depends");
      });
    }
    for (Open& open : open_) {
      if (!open.reported && !reports_.stopped()) report(open.first_try, 0, &open, "");
    }
  }

 private:
  /// A failure that has not come back yet.
  struct Open {
    const Record* failure;
    FinishedTask first_try;
    bool reported = false;
  };

  bool report(FinishedTask& finished, size_t index, Open* open, const std::string& earlier_run) {
    if (open != nullptr) open->reported = true;
    return tests_.report_sample(target_, finished, index, [&](Record& now) {
      fail_if_not_judged(now, plan_.replay);
      if (!earlier_run.empty()) now["earlier_run"] = earlier_run;
      if (open != nullptr) return note_differences(recorded_.run, *open->failure, target_, now);
      now["notes"].push_back("it ran because a recorded failure may depend on it");
    });
  }

  void try_alone(size_t tries, bool (*wanted)(const Record& failure)) {
    std::vector<Open*> tried;
    std::vector<Task> tasks;
    for (Open& open : open_) {
      if (open.reported || !wanted(*open.failure)) continue;
      tried.push_back(&open);
      Task& task = tasks.emplace_back(open.first_try.task);
      task.draws.resize(tries, Draw(task.draws[0]));
    }
    if (tasks.empty() || reports_.stopped()) return;
    target_.runner->run(tasks_from(tasks), [&](FinishedTask& finished) {
      plan_.known.apply(target_, finished);
      Open& open = *tried[finished.number];
      if (open.first_try.outcomes.empty()) open.first_try = finished;
      for (size_t i = 0; i < finished.outcomes.size(); ++i) {
        if (finished.outcomes[i].status != Status::pass) return report(finished, i, &open, "");
      }
      return true;
    });
  }

  /// A rerun's own records lack the samples that passed, so they name the file that has them.
  void replay_recorded_runs() {
    std::map<std::pair<std::string, std::string>, std::vector<const Record*>> by_file_and_backend;
    const std::string own_path = std::filesystem::absolute(recorded_.path);
    for (const Open& open : open_) {
      const Record& failure = *open.failure;
      if (open.reported || stability_of(failure) == "steady" ||
          failure.value("recheck", Json::object()).contains("replay"))
        continue;
      by_file_and_backend[{failure.value("earlier_run", own_path), failure["backend"]}].push_back(
          &failure);
    }
    // One worker meets all that several shared. A device has only one, however many feed it.
    const int jobs = target_.runner->profile().info.on_host ? 1 : target_.settings.jobs;
    for (const auto& [key, failures] : by_file_and_backend) {
      const std::string& path = key.first;
      replay(path == own_path ? recorded_.history.up_to(failures)
                              : RecordedRun(path).history.up_to(failures),
             jobs, path);
    }
  }

  /// Runs the samples in a fresh worker, and reports those that fail.
  void replay(const std::vector<SampleRange>& ranges, int jobs, const std::string& earlier_run) {
    if (ranges.empty() || reports_.stopped()) return;
    RunSettings settings = target_.settings;
    settings.jobs = jobs;
    auto range = ranges.begin();
    uint64_t done = 0;
    const auto next = [&]() -> std::optional<Task> {
      for (; range != ranges.end() && range->first + done >= range->end; done = 0) ++range;
      if (range == ranges.end()) return std::nullopt;
      Task task{target_.parse(range->subject), plan_.seed, {}};
      if (range->swept) {
        task.job = Job::judge_briefly;
        task.batch = sweep_batch(task.subject, settings);
      }
      const uint64_t count =
          std::min<uint64_t>(range->swept ? batches_per_task * task.batch : samples_per_task,
                             range->end - range->first - done);
      for (const Profile profile : range->profiles) {
        for (uint64_t i = 0; i < count; ++i)
          task.draws.push_back({profile, range->first + done + i});
      }
      done += count;
      return task;
    };
    start_runner(target_.spec, settings)->run(next, [&](FinishedTask& finished) {
      plan_.known.apply(target_, finished);
      for (size_t i = 0; i < finished.outcomes.size(); ++i) {
        if (is_failure(finished.outcomes[i].status) && !report_replayed(finished, i, earlier_run))
          return false;
      }
      return true;
    });
  }

  bool report_replayed(FinishedTask& finished, size_t index, const std::string& earlier_run) {
    const std::string text = case_text(finished.task.subject);
    const Draw draw = finished.task.draws[index];
    const auto own = std::ranges::find_if(open_, [&](const Open& open) {
      return open.first_try.task.draws[0] == draw && case_text(open.first_try.task.subject) == text;
    });
    if (own != open_.end()) return own->reported || report(finished, index, &*own, earlier_run);
    // The failure may have moved. One such sample of each case and profile says so.
    if (failed_before_too(text, draw.profile) || !moved_.emplace(text, draw.profile).second)
      return true;
    return report(finished, index, nullptr, earlier_run);
  }

  /// As a known failure, or as one that -o or -p leaves out of this rerun.
  bool failed_before_too(const std::string& text, Profile profile) const {
    const bool is_rerun = std::ranges::any_of(
        open_, [&](const Open& open) { return (*open.failure)["case"] == text; });
    const std::pair<std::string, std::string> key(text, profile_name(profile));
    return recorded_.known.contains(key) || (!is_rerun && recorded_.failed.contains(key));
  }

  Target& target_;
  const RecordedRun& recorded_;
  const Plan& plan_;
  Reports& reports_;
  TestRun tests_;
  std::vector<Open> open_;
  std::set<std::pair<std::string, Profile>> moved_;
};

}  // namespace

void rerun_failures(Target& target, const RecordedRun& recorded,
                    const std::vector<const Record*>& failures, const Plan& plan,
                    Reports& reports) {
  Rerun(target, recorded, plan, reports).run(failures);
}

}  // namespace test_ops
