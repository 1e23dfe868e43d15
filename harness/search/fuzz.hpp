#pragma once

#include <set>

#include "harness/plan/plan.hpp"

namespace test_ops {

/// Valid random cases: a suite's cases with some parameters moved to boundaries.
class CaseFuzzer {
 public:
  CaseFuzzer(const std::vector<Case>& starts, Types types, uint64_t seed);

  /// Depends only on the constructor's arguments, the launches noted so far, and `number`.
  Case make(uint64_t number) const;
  /// Half of the later cases start from one that was the first to launch some kernel.
  void note_launches(const Case& subject, const Json& kernels);

 private:
  void mutate(const Field& field, Stream& stream) const;

  /// By op, so that each gets an equal share.
  std::vector<std::vector<Case>> starts_;
  std::set<std::string> launched_;
  std::vector<Case> first_launchers_;
  Types types_;
  uint64_t key_;
};

/// Fuzzes for `seconds`, and reports one shrunk failure for each likely cause. Returns their cases.
std::vector<std::string> run_fuzz(Target& target, const std::vector<Case>& starts,
                                  const Selection& selection, const Plan& plan, double seconds,
                                  Reports& reports);

}  // namespace test_ops
