#pragma once

#include "backends/faulty/fault.hpp"
#include "harness/plan.hpp"

namespace test_ops {

/// A `fault` record: whether the default suite catches it, and whether the classic method does.
/// Only the cases that reach the wrong code are run, and each suite stops at its first catch.
Record score_fault(const Fault& fault, const Plan& plan, const RunSettings& settings,
                   const std::vector<Case>& ours, const std::vector<Case>& classic);

}  // namespace test_ops
