#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// Gives each case that has the key of a `key=value` that value, and drops those that then make no
/// sense. Throws std::invalid_argument for a key that no case has, or if none is left.
std::vector<Case> overridden(std::vector<Case> cases, const std::vector<std::string>& overrides,
                             const Types& types);

}  // namespace test_ops
