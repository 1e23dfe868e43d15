#pragma once

#include <map>

#include "harness/workers/task.hpp"

namespace test_ops {

/// Stands for the --tolerances file in records; empty without one.
std::string tolerances_digest(const RunSettings& settings);

/// What a result, or the worst sample of a sweep, was held to: `seed`, `sample`, `threshold`,
/// `contract` and `tolerances`. `seed` is as in the run record.
Json limits_of(const Record& record, const std::string& seed);

/// Both limits are of one sample, so its threshold can differ only if the limits do.
bool on_same_sample(const Json& before, const Json& now);

/// Finds out whether a run allows more error than an earlier one did. Thresholds vary widely from
/// sample to sample, so the later limits are worked out for the earlier run's own sample.
class LooseningCheck {
 public:
  /// The later run's backend and tolerances.
  LooseningCheck(BackendTraits backend, const RunSettings& settings);

  /// How the limits on the case and profile of `about` were loosened; empty if they were not.
  std::string loosening(const Record& about, const Json& before, const Json& now);

 private:
  bool is_choice_of_one_rule(const Case& subject, const Json& before, const Json& now) const;
  std::optional<double> threshold_on(const Case& subject, Profile profile, const Json& before,
                                     const Json& now);

  BackendTraits backend_;
  std::string digest_;
  Rules rules_;
  Codecs codecs_;
  std::map<std::string, double> thresholds_;
};

}  // namespace test_ops
