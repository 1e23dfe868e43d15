#pragma once

#include "backends/faulty/fault.hpp"
#include "harness/plan/plan.hpp"
#include "harness/search/failure.hpp"
#include "harness/search/selftest_cases.hpp"

namespace test_ops {

struct FaultSearch {
  std::optional<Failure> caught;
  int64_t cases = 0;
  /// Samples that neither passed nor caught the fault: they were skipped, failed in another way, or
  /// did not pass without it.
  int64_t discounted = 0;
};

/// Runs tasks until a sample shows one of `symptoms` on `faulty`, and passes on `correct`.
FaultSearch search_for_fault(const Symptoms& symptoms, Runner& faulty, Runner& correct,
                             const TaskSource& next);

using CaseList = std::vector<const Case*>;

/// For each planted fault, the cases that reach its wrong code.
std::vector<CaseList> cases_struck(const std::vector<Case>& cases);

/// A `fault` record: whether the default suite catches it, and whether the classic method does.
/// Each runs the cases that the fault strikes, and stops at its first catch.
Record score_fault(const Fault& fault, const Plan& plan, const RunSettings& settings,
                   const CaseList& ours, const CaseList& classic);

}  // namespace test_ops
