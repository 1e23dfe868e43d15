#pragma once

#include "ops/cases/case.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

bool has_own_model(const Case& subject);

/// How far a backend that keeps the contract may be from `expected`: by the op's own error model,
/// or else by the bounds of its nodes' formulas.
Limits contract_limits(const Case& subject, const Sample& sample, const Values& expected,
                       const Contract& contract);

/// The reference and its limits, in one pass where the limits come with the true values anyway. The
/// case has only one right answer.
Expectation expect(const Case& subject, const Sample& sample, const Contract& contract);

/// The same for each row in turn, for a case that can be judged row by row.
void expect_each_row(const Case& subject, const Sample& sample, const Contract& contract,
                     const ExpectationSink& sink);

}  // namespace test_ops
