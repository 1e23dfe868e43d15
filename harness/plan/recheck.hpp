#pragma once

#include <set>

#include "harness/plan/targets/target.hpp"

namespace test_ops {

/// Each recheck starts a worker, so a run does only its first few failures.
inline constexpr int most_rechecks = 20;

/// Runs failed samples again in fresh workers, and gives each record a replay line that brings its
/// failure back. The verdict stays as it was.
class Rechecks {
 public:
  /// `run_replay` is the last resort: the command of the whole run.
  explicit Rechecks(std::string run_replay) : run_replay_(std::move(run_replay)) {}

  /// Also adds the field `recheck`: whether it is steady, racy or depends on earlier samples.
  void classify(const Target& target, const FinishedTask& finished, size_t failed, Record& failure);
  /// For a failure that was met in a batch, a search or a timing.
  void confirm_replay(const Target& target, uint64_t seed, Record& failure);

 private:
  /// Otherwise it gives the replay line that needs no trial.
  bool may_try(const Target& target, Record& failure);
  /// For one that a single run of its sample may not bring back.
  std::string persistent_replay(const Target& target, const Task& sample, int threads) const;

  std::string run_replay_;
  int tried_ = 0;
  double device_seconds_ = 0;
  /// Those with a failure that its sample alone did not bring back.
  std::set<std::string> unsteady_ops_;
};

}  // namespace test_ops
