#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// Infinite for a case that makes no sense, or that we cannot judge.
double work_if_judged(const Case& subject);

/// The further cases in which each two classes of parameters meet. The classes are those that the
/// given cases, all of one op, have one at a time: each type and option, and sizes by their
/// magnitude and by whether they are multiples of 8.
std::vector<Case> missing_pairs(std::vector<Case> cases);

}  // namespace test_ops
