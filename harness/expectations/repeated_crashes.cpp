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
    if (title.empty()) continue;
    Evidence& evidence = evidence_[title];
    evidence.deaths.insert(case_text(task.subject));
    evidence.is_sure = known_.is_sure(title);
  }
  const auto passed = std::ranges::find(outcomes, Status::pass, &Outcome::status);
  if (passed == outcomes.end()) return;
  const size_t index = passed - outcomes.begin();
  for (auto& [title, evidence] : evidence_) {
    if (known_.covers(title, target_, task.subject, task.draws[index]))
      evidence.passes.insert(case_text(task.subject));
  }
}

std::string RepeatedCrashes::reason_to_skip(const Task& task,
                                            const std::vector<Outcome>& outcomes) {
  constexpr size_t enough_deaths = 4;
  // The seed picks them, so that a fault which is half mended shows within a few runs.
  constexpr uint64_t one_in = 32;
  note(task, outcomes);
  if (evidence_.empty()) return {};
  const std::string text = case_text(task.subject);
  for (const auto& [title, evidence] : evidence_) {
    const bool covers_the_rest = std::ranges::all_of(
        std::span(task.draws).subspan(outcomes.size()), [&, &entry = title](Draw draw) {
          return known_.covers(entry, target_, task.subject, draw);
        });
    if (!covers_the_rest) continue;
    if (evidence.deaths.contains(text))
      return "an earlier sample of this case has ended a worker under " + title;
    const size_t deaths = evidence.deaths.size();
    if (evidence.is_sure && deaths >= enough_deaths && 4 * evidence.passes.size() < deaths &&
        stream_key(task.seed, text) % one_in != 0)
      return fmt::format("{} cases have already ended a worker under {}", enough_deaths, title);
  }
  return {};
}

}  // namespace test_ops
