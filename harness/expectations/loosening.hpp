#pragma once

#include <map>

#include "harness/workers/task.hpp"

namespace test_ops {

/// Stands for the --tolerances file in records; empty without one.
std::string tolerances_digest(const RunSettings& settings);

/// What a sample was held to.
struct SampleLimits {
  uint64_t seed = 0;
  uint64_t sample = 0;
  std::optional<double> threshold;
  std::string contract;
  /// As tolerances_digest gives it.
  std::string tolerances;

  /// Of a result, or of the worst sample of a sweep.
  static SampleLimits of(const Record& record, uint64_t seed);
  /// From the text of what to_json gave. Throws std::invalid_argument.
  static SampleLimits parse(const std::string& text);
  /// The field `baseline` of a record.
  Json to_json() const;
};

/// Both limits are of one sample, so its threshold can differ only if the limits do.
bool on_same_sample(const SampleLimits& before, const SampleLimits& now);

struct Loosening {
  /// Empty if none was found.
  std::string how{};
  /// The terms changed, and only the backend can give the new limits of the earlier sample. So any
  /// but a vast loosening went unseen.
  bool needs_same_sample = false;
};

/// Finds out whether a run allows more error than an earlier one did. Thresholds vary widely from
/// sample to sample, so the later limits are worked out for the earlier run's own sample.
class LooseningCheck {
 public:
  /// The later run's backend and tolerances.
  LooseningCheck(BackendTraits backend, const RunSettings& settings);

  Loosening loosening(std::string_view text, std::string_view data, const SampleLimits& before,
                      const SampleLimits& now);

 private:
  bool is_choice_of_one_rule(const Case& subject, const SampleLimits& before,
                             const SampleLimits& now) const;
  std::optional<double> threshold_on(const Case& subject, Profile profile,
                                     const SampleLimits& before, const SampleLimits& now);

  BackendTraits backend_;
  std::string digest_;
  Rules rules_;
  Codecs codecs_;
  std::map<std::string, double> thresholds_;
};

}  // namespace test_ops
