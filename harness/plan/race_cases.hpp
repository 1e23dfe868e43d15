#pragma once

#include <map>
#include <set>

#include "harness/workers/runner.hpp"

namespace test_ops {

/// Picks the few cases of a run that racecheck, which is slow, sees again.
class RaceCases {
 public:
  void note(const FinishedTask& finished);
  bool empty() const { return by_kernel_.empty(); }

  struct Picked {
    std::vector<Case> cases;
    /// How many kernel templates they launch.
    int64_t templates = 0;
  };

  /// For each template among these kernels, the smallest case of each value of each argument. A
  /// race may need several warps or tiles, so it also gets its fullest small case, and the one with
  /// the longest rows.
  Picked pick(const std::set<std::string>& kernels) const;

 private:
  struct Candidate {
    Case subject;
    int64_t bytes;
    int64_t row_length;
  };

  struct Extremes {
    Candidate smallest;
    Candidate fullest;
    Candidate longest;

    void add(const Candidate& other);
  };

  std::map<std::string, Extremes> by_kernel_;
};

}  // namespace test_ops
