#include "harness/watch/portions.hpp"

namespace test_ops::watch {
namespace {

int badness(const Judgement& judgement) {
  if (is_failure(judgement.outcome.status)) return 3;
  if (!judgement.not_judged.empty()) return 2;
  return judgement.outcome.status == Status::pass ? 0 : 1;
}

/// Where all pass, the NMSE and its threshold are means over the windows.
void merge(JudgedWindow next, JudgedWindow& all) {
  const auto non_finite =
      all.judgement.non_finite ? all.judgement.non_finite : next.judgement.non_finite;
  Outcome& outcome = all.judgement.outcome;
  const double seconds = outcome.seconds + next.judgement.outcome.seconds;
  const double share = 1.0 / ++all.windows;
  if (badness(next.judgement) > badness(all.judgement)) {
    all = std::move(next);
  } else if (badness(all.judgement) == 0) {
    outcome.nmse = std::lerp(outcome.nmse, next.judgement.outcome.nmse, share);
    outcome.threshold = std::lerp(outcome.threshold, next.judgement.outcome.threshold, share);
  }
  all.judgement.non_finite = non_finite;
  outcome.seconds = seconds;
}

}  // namespace

std::optional<JudgedWindow> Portions::add(JudgedWindow judged) {
  const Portion portion = judged.window->portion;
  if (auto earlier = worst_.extract(portion.process)) {
    merge(std::move(judged), earlier.mapped());
    judged = std::move(earlier.mapped());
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
