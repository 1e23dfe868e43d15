#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/expectations/loosening.hpp"
#include "harness/plan/targets/target.hpp"

namespace test_ops {

/// The samples that passed in an earlier run, which must still be judged, and as strictly.
class Baseline {
 public:
  Baseline() = default;
  /// Throws std::invalid_argument if nothing passed there on any of these backends.
  Baseline(const std::string& path, const std::vector<Target>& targets);
  /// As if every sample had passed under these limits.
  explicit Baseline(const SampleLimits& limits) { for_all_.limits[limits.sample] = limits; }

  /// Holds `target` to what a failure of kind `baseline` was held to.
  void add_failure(const Target& target, const Record& failure);

  bool has_pass(const Target& target, const Case& subject) const;

  /// Turns a result into a failure if it was judged less strictly than before, or not at all.
  void apply(const Target& target, uint64_t seed, Record& result) const;
  /// A failure for each case, or profile of a planned case, that passed before and is not planned.
  void for_each_missing(const Target& target, const std::vector<Case>& planned,
                        const std::function<std::vector<Profile>(const Case&)>& profiles_of,
                        const std::function<void(Record)>& take) const;
  /// Those that have passes in the file, and are not among the targets.
  const std::set<std::string>& absent_backends() const { return absent_backends_; }

 private:
  /// Of one case and profile.
  struct Passes {
    /// By sample.
    std::map<uint64_t, SampleLimits> limits;
    /// An entry of --known covered them already.
    bool expected_to_fail = false;
  };
  struct PassedCase {
    std::string parameters;
    std::map<std::string, Passes> by_profile;
  };

  void add(const std::string& backend, const Record& record, const SampleLimits& limits);
  const Passes& passes_of(const Record& result) const;
  std::string complaint(const Target& target, const Passes& passes, const SampleLimits& before,
                        const SampleLimits& now, const Record& result) const;
  /// The result that the baseline's own sample has now.
  Record judged_again(const Target& target, const SampleLimits& before, const Record& result) const;

  /// By backend and case.
  std::map<std::pair<std::string, std::string>, PassedCase> passed_;
  /// For what `passed_` lacks; usually none.
  Passes for_all_;
  std::set<std::string> absent_backends_;
  /// By backend, made when first needed.
  mutable std::map<std::string, LooseningCheck> checks_;
  mutable std::map<std::string, std::unique_ptr<Runner>> spare_runners_;
};

}  // namespace test_ops
