#include "harness/expectations/repeated_crashes.hpp"

#include "ops/cases/case_text.hpp"

namespace test_ops {

namespace {

/// A worker outlives a failed assertion of CUDA's host code, which costs next to nothing.
bool is_death(const Outcome& outcome) {
  return outcome.status == Status::crash && outcome.reason.starts_with("the worker ");
}

}  // namespace

void RepeatedCrashes::note(const Task& task, const std::vector<Outcome>& outcomes) {
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (!is_death(outcomes[i])) continue;
    const std::string title = known_.excuse_for(target_, task.subject, task.draws[i], outcomes[i]);
    if (!title.empty()) evidence_[title].deaths.emplace(case_text(task.subject), i);
  }
  const auto passed = std::ranges::find(outcomes, Status::pass, &Outcome::status);
  if (passed == outcomes.end()) return;
  const size_t index = passed - outcomes.begin();
  for (auto& [title, evidence] : evidence_) {
    if (known_.covers(title, target_, task.subject, task.draws[index]))
      evidence.passes.emplace(case_text(task.subject), index);
  }
}

std::string RepeatedCrashes::reason_to_skip(const Task& task,
                                            const std::vector<Outcome>& outcomes) {
  constexpr size_t enough_deaths = 12;
  // The seed picks them, so that a fault which is half mended shows within a few runs.
  constexpr uint64_t one_in = 16;
  note(task, outcomes);
  for (const auto& [title, evidence] : evidence_) {
    const size_t deaths = evidence.deaths.size();
    if (deaths < enough_deaths || 4 * evidence.passes.size() >= deaths) continue;
    const bool covers_the_rest = std::ranges::all_of(
        std::span(task.draws).subspan(outcomes.size()), [&, &entry = title](Draw draw) {
          return known_.covers(entry, target_, task.subject, draw);
        });
    if (!covers_the_rest) continue;
    const bool is_picked = stream_key(task.seed, case_text(task.subject)) % one_in == 0;
    if (!is_picked || std::ranges::any_of(outcomes, is_death))
      return fmt::format("{} samples have already ended a worker under {}", enough_deaths, title);
  }
  return {};
}

}  // namespace test_ops
