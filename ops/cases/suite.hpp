#pragma once

#include <vector>

#include <functional>

#include "ops/cases/case.hpp"

namespace test_ops {

using RecipeFilter = std::function<bool(const Recipe&)>;

/// The cases of the ops that are wanted. Rules overlap, so a case may come more than once.
std::vector<Case> suite_cases(
    const SuiteRequest& request,
    const RecipeFilter& wanted = [](const Recipe& /*op*/) { return true; });

/// The gradients of those cases that have one, as far as they are cheap.
std::vector<Case> gradient_cases(std::vector<Case> cases);

}  // namespace test_ops
