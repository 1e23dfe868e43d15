#include "harness/watch/portions.hpp"

namespace test_ops::watch {
namespace {

std::pair<int, double> badness(const Judgement& judgement) {
  const Outcome& outcome = judgement.outcome;
  if (is_failure(outcome.status)) return {3, 0};
  if (!judgement.not_judged.empty()) return {2, 0};
  if (outcome.status != Status::pass) return {1, 0};
  return {0, outcome.nmse};
}

}  // namespace

std::optional<JudgedWindow> Portions::add(JudgedWindow judged) {
  const Portion portion = judged.window->portion;
  if (auto earlier = worst_.extract(portion.process)) {
    const Judgement& before = earlier.mapped().judgement;
    const auto non_finite = before.non_finite ? before.non_finite : judged.judgement.non_finite;
    const double seconds = before.outcome.seconds + judged.judgement.outcome.seconds;
    if (!(badness(judged.judgement) > badness(before))) judged = std::move(earlier.mapped());
    judged.judgement.non_finite = non_finite;
    judged.judgement.outcome.seconds = seconds;
  }
  if (portion.is_last) return judged;
  worst_.emplace(portion.process, std::move(judged));
  return std::nullopt;
}

std::vector<JudgedWindow> Portions::cut_off_failures() const {
  std::vector<JudgedWindow> failures;
  for (const auto& [process, judged] : worst_) {
    if (is_failure(judged.judgement.outcome.status)) failures.push_back(judged);
  }
  return failures;
}

}  // namespace test_ops::watch
