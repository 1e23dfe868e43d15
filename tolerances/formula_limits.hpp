#pragma once

#include "tolerances/models.hpp"

namespace test_ops {

/// Worst-case limits, from the bounds that the formulas of the case's nodes give.
Limits formula_limits(const Case& subject, const Sample& sample, const Values& expected,
                      const Contract& contract);

/// The same where each node has contracts of its own, and may keep any one of them.
Limits node_by_node_limits(const Case& subject, const Sample& sample, const Values& expected,
                           const std::vector<std::vector<Contract>>& of_nodes);

// The same two with the true values, for a case that has only one right answer.
Expectation expect_by_formulas(const Case& subject, const Sample& sample, const Contract& contract);
Expectation expect_node_by_node(const Case& subject, const Sample& sample,
                                const std::vector<std::vector<Contract>>& of_nodes);

/// For a case with one right answer, in a plain type.
void expect_rows_by_formulas(const Case& subject, const Sample& sample, const Contract& contract,
                             const ExpectationSink& sink);

}  // namespace test_ops
