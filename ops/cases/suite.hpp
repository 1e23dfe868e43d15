#pragma once

#include <vector>

#include "ops/cases/case.hpp"

namespace test_ops {

/// The cases of every op. Rules overlap, so a case may come more than once.
std::vector<Case> suite_cases(const SuiteRequest& request);

}  // namespace test_ops
