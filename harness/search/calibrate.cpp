#include "harness/search/calibrate.hpp"

#include <fmt/format.h>

#include "harness/plan/recheck.hpp"
#include "harness/search/failure.hpp"
#include "harness/stop.hpp"
#include "tolerances/rules/fitting.hpp"

namespace test_ops {
namespace {

struct KernelClass {
  std::vector<Case> members;
  std::vector<KeptContracts> evidence;
  std::vector<std::string> contracts;
  /// The result that no contract explains.
  Record refusal;
  int64_t checked = 0;
  /// A failure of the last check, which looser contracts have yet to explain.
  Record unexplained;
};

/// One contract must explain every sample of a case, since the data does not choose the kernel.
KeptContracts kept_throughout(const std::vector<Outcome>& outcomes) {
  std::optional<KeptContracts> common;
  for (const Outcome& outcome : outcomes) {
    if (outcome.status == Status::known) continue;
    KeptContracts kept;
    const Json listed = outcome.extra.contains("kept") ? outcome.extra["kept"] : Json::object();
    for (const auto& [name, threshold] : listed.items()) {
      if (common && !common->contains(name)) continue;
      kept[name] = (common ? common->at(name) : 0) +
                   std::log(threshold.get<double>() + 1e-30) / static_cast<double>(outcomes.size());
    }
    common = std::move(kept);
  }
  return common.value_or(KeptContracts{{"f32", 0}});
}

class Calibration {
 public:
  Calibration(Target& target, const std::vector<Case>& cases, const Plan& plan)
      : target_(target), plan_(plan), rechecks_(plan.replay) {
    for (const Case& subject : cases) {
      // A graph has no contract of its own: its nodes take those of their ops.
      if (subject.op().family != Family::graph) class_of(subject).members.push_back(subject);
    }
  }

  void run() {
    std::vector<Task> probes;
    constexpr int probes_per_class = 3;
    for (auto& [key, kernels] : classes_) {
      for (size_t i = 0; i < std::min<size_t>(probes_per_class, kernels.members.size()); ++i) {
        probes.push_back(
            {kernels.members[i], plan_.seed, plan_.draws(0, plan_.samples), Job::list_contracts});
      }
    }
    // Each round checks, on a fresh seed, the classes whose contracts the last one changed.
    constexpr uint64_t most_rounds = 12;
    for (uint64_t round = 1; !probes.empty() && round <= most_rounds && stop_reason().empty();
         ++round) {
      learn(probes);
      probes = check(plan_.seed + round);
    }
    for (auto& [key, kernels] : classes_) refuse_unexplained(kernels);
  }

  std::string rules(bool only_checked) const {
    std::string text;
    for (const auto& [key, kernels] : classes_) {
      if (kernels.contracts.empty() || (only_checked && kernels.checked == 0)) continue;
      text += fmt::format("\n[[rules]]\nbackend = {}\nop = \"{}\"\nwhere = {}\ncontract = {}\n",
                          Json(target_.spec.name()).dump(), key.first, key.second,
                          Json(kernels.contracts).dump());
    }
    return text;
  }

  void report(Reports& reports) const {
    for (const auto& [key, kernels] : classes_) {
      if (!kernels.refusal.is_null()) {
        reports.add(kernels.refusal);
      } else if (kernels.checked > 0) {
        reports.add({{"type", "rule"},
                     {"backend", target_.label()},
                     {"op", key.first},
                     {"where", key.second},
                     {"contracts", kernels.contracts},
                     {"counts", {{"pass", kernels.checked}}}});
      }
    }
  }

 private:
  KernelClass& class_of(const Case& subject) {
    return classes_[{std::string(op_name(subject)), kernel_class(subject)}];
  }

  Record refusal_record(const Task& task, Draw draw, Outcome outcome) {
    if (!is_failure(outcome.status)) {
      outcome.status = Status::fail;
      outcome.kind = "mismatch";
    }
    if (outcome.extra.contains("kept")) outcome.extra.erase("kept");
    outcome.reason =
        "no rounding explains this case" + (outcome.reason.empty() ? "" : ": " + outcome.reason);
    Record record = target_.result_record(task.seed, task.subject, draw, outcome);
    record["seconds"] = outcome.seconds;
    rechecks_.confirm_replay(target_, task.seed, record);
    return record;
  }

  static void refuse(KernelClass& kernels, Record refusal) {
    kernels.refusal = std::move(refusal);
    kernels.contracts.clear();
  }

  static void refuse_unexplained(KernelClass& kernels) {
    if (kernels.refusal.is_null() && !kernels.unexplained.is_null())
      refuse(kernels, kernels.unexplained);
  }

  void learn(const std::vector<Task>& probes) {
    for (FinishedTask& finished : target_.runner->run_all(probes)) {
      plan_.known.apply(target_, finished);
      KernelClass& kernels = class_of(finished.task.subject);
      const Status first = finished.outcomes[0].status;
      if (!kernels.refusal.is_null() || first == Status::skipped) continue;
      if (const auto failure = first_failure(finished);
          failure && !failure->outcome.extra.contains("kept")) {
        refuse(kernels, refusal_record(finished.task, failure->draw, failure->outcome));
        continue;
      }
      if (first != Status::unsupported)
        kernels.evidence.push_back(kept_throughout(finished.outcomes));
      const auto before = std::exchange(kernels.contracts, tightest_cover(kernels.evidence));
      if (before != kernels.contracts) kernels.unexplained = nullptr;
      kernels.checked = 0;
      if (!kernels.contracts.empty()) continue;
      const auto fewest =
          std::ranges::min_element(finished.outcomes, {}, [](const Outcome& outcome) {
            return outcome.extra.contains("kept") ? outcome.extra["kept"].size() : 0;
          });
      refuse(kernels,
             refusal_record(finished.task, finished.task.draws[fewest - finished.outcomes.begin()],
                            *fewest));
    }
    // A failure that taught nothing did not come back, and is not to be retried into a pass.
    for (auto& [key, kernels] : classes_) refuse_unexplained(kernels);
  }

  /// Returns probes of the cases that failed, a few for each class.
  std::vector<Task> check(uint64_t seed) {
    std::vector<Task> tasks;
    for (const auto& [key, kernels] : classes_) {
      if (kernels.contracts.empty() || kernels.checked > 0) continue;
      for (const Case& subject : kernels.members)
        tasks.push_back({subject, seed, plan_.draws(0, 1), Job::judge_briefly});
    }
    RunSettings settings = target_.settings;
    settings.tolerances_text += rules(false);
    std::vector<Task> probes;
    std::map<KernelClass*, int> failures;
    for (FinishedTask& finished : start_runner(target_.spec, settings)->run_all(tasks)) {
      plan_.known.apply(target_, finished);
      KernelClass& kernels = class_of(finished.task.subject);
      kernels.checked += std::ranges::count(finished.outcomes, Status::pass, &Outcome::status);
      const auto failure = first_failure(finished);
      if (!failure || failures[&kernels]++ >= 4) continue;
      kernels.unexplained = refusal_record(finished.task, failure->draw, failure->outcome);
      // What did not fail by rounding, or keeps failing, is no matter of contracts.
      if (failure->outcome.kind != "mismatch" || ++strikes_[&kernels] > 8)
        refuse_unexplained(kernels);
      probes.push_back(
          {finished.task.subject, seed, plan_.draws(0, plan_.samples), Job::list_contracts});
    }
    for (const auto& [kernels, count] : failures) kernels->checked = 0;
    return probes;
  }

  Target& target_;
  const Plan& plan_;
  Rechecks rechecks_;
  /// By op and conditions.
  std::map<std::pair<std::string, std::string>, KernelClass> classes_;
  std::map<KernelClass*, int> strikes_;
};

}  // namespace

std::string calibrate(Target& target, const std::vector<Case>& cases, const Plan& plan,
                      Reports& reports) {
  Calibration calibration(target, cases, plan);
  calibration.run();
  calibration.report(reports);
  return calibration.rules(true);
}

}  // namespace test_ops
