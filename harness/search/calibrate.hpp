#pragma once

#include "harness/plan/plan.hpp"

namespace test_ops {

/// Finds the tightest contracts that explain a backend on `cases`, and checks them on fresh seeds.
/// Reports a `rule` record for each class of cases, and a failure for each class that no rounding
/// explains. Returns the rules as TOML.
std::string calibrate(Target& target, const std::vector<Case>& cases, const Plan& plan,
                      Reports& reports);

}  // namespace test_ops
