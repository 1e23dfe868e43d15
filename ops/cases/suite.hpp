#pragma once

#include <vector>

#include <functional>

#include "ops/cases/case.hpp"

namespace test_ops {

using OpFilter = std::function<bool(const Op&)>;

/// The cases of the ops that are wanted. Rules overlap, so a case may come more than once.
std::vector<Case> suite_cases(
    const SuiteRequest& request, const OpFilter& wanted = [](const Op& /*op*/) { return true; });

}  // namespace test_ops
