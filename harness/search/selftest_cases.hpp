#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// A suite on the types that need no backend's codec.
std::vector<Case> host_suite(SuiteSize size);

/// What the classic method is scored on.
struct ClassicCases {
  /// "imitation" or "file".
  std::string origin;
  std::vector<Case> cases;
  /// What the cases are, and what was left out.
  std::vector<std::string> notes;
};

/// The cases in these files that `cpu` can run; with no file, our imitation of test-backend-ops'.
/// Throws std::invalid_argument if there are none.
ClassicCases classic_cases(const std::vector<std::string>& paths);

}  // namespace test_ops
