#pragma once

#include "harness/samples/assess.hpp"
#include "harness/samples/case_on_backend.hpp"
#include "harness/samples/comparison.hpp"
#include "harness/samples/earlier_inputs.hpp"

namespace test_ops {

/// Runs drawn samples of one case in each of its rounds and schedules, and judges every run.
class BatchRuns {
 public:
  /// `comparison` is null unless the case is opaque.
  BatchRuns(CaseOnBackend& backend, Criteria criteria, const RunSettings& settings,
            const Codecs& codecs, const Arena& arena, const Placement& placement,
            const Comparison* comparison);

  /// The first failure of each sample stands. `threads` is 0 for a backend that has no such choice.
  std::vector<Outcome> judge(const std::vector<Sample>& samples, const GuardedImage& image,
                             int threads);

  /// An abort may have damaged the backend, which then fails each time. A failure that does not
  /// come again is a race, and must not be tried until it passes.
  void mark_steady_failures(std::vector<Outcome>& outcomes, const std::vector<Sample>& samples,
                            const GuardedImage& image, int threads);

  /// Replaces the outcome if a sanitizer has found something since it was last asked.
  void heed_sanitizer(Outcome& outcome);

  int rounds() const { return rounds_; }
  /// The one that ran last.
  size_t schedule() const { return schedule_; }
  std::vector<Filling> earlier_fillings() const;

 private:
  Outcome assess_slot(const Sample& sample, const GuardedImage& image, int64_t slot);
  void execute(const GuardedImage& image, int64_t count);
  void run_on(Prepared& prepared, const GuardedImage& image, int64_t count) const;
  void use_threads(Prepared& prepared) const;

  CaseOnBackend& backend_;
  Criteria criteria_;
  const RunSettings& settings_;
  const Arena& arena_;
  const Placement& placement_;
  const Comparison* comparison_;
  std::optional<EarlierInputs> earlier_;
  int rounds_;
  int threads_ = 0;
  size_t schedule_ = 0;
};

}  // namespace test_ops
