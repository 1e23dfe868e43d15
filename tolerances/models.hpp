#pragma once

#include "ops/cases/case.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// Whether a node has other limits as a case of its own than in a graph. Those of a statistical
/// model also limit its total error.
bool has_own_limits_alone(const Operator& op);

/// How far a backend that keeps the contract may be from `expected`: by the statistical model of
/// the case's one node, or else by the bounds of its nodes' formulas.
Limits contract_limits(const Case& subject, const Sample& sample, const Values& expected,
                       const Contract& contract);

/// The reference and its limits, in one pass where the limits come with the true values anyway. The
/// case has only one right answer.
Expectation expect(const Case& subject, const Sample& sample, const Contract& contract);

}  // namespace test_ops
