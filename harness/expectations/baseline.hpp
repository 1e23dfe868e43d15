#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/expectations/loosening.hpp"
#include "harness/plan/target.hpp"

namespace test_ops {

/// The samples that passed in an earlier run, which must still be judged, and as strictly.
class Baseline {
 public:
  Baseline() = default;
  /// Throws std::invalid_argument if nothing passed there on any of these backends.
  Baseline(const std::string& path, const std::vector<Target>& targets);

  /// Holds `target` to what a failure of kind `baseline` was held to.
  void add_failure(const Target& target, const Record& failure);

  /// Turns a result into a failure if it was judged less strictly than before, or not at all.
  void apply(const Target& target, uint64_t seed, Record& result) const;
  /// A failure for each case, or profile of a planned case, that passed before and is not planned.
  std::vector<Record> missing(const Target& target, const std::vector<Case>& planned,
                              const std::vector<Profile>& profiles) const;

 private:
  struct Passes {
    /// A result record for one of them.
    Record example;
    /// By sample, as limits_of gives them.
    std::map<uint64_t, Json> limits;
    /// An entry of --known covered them already.
    bool expected_to_fail = false;
  };

  void add(const std::string& backend, const Record& record, const Json& limits);
  std::string complaint(const Target& target, const Passes& passes, const Json& before,
                        const Json& now, const Record& result) const;

  /// By backend, case and profile.
  std::map<std::array<std::string, 3>, Passes> passed_;
  /// By backend, made when first needed.
  mutable std::map<std::string, LooseningCheck> checks_;
};

}  // namespace test_ops
