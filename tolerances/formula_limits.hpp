// Worst-case limits, from the bounds that the formulas of a graph's nodes give.
#pragma once

#include "tolerances/models.hpp"

namespace test_ops {

/// For each node, the contracts of which it may keep any one.
using NodeContracts = std::vector<std::vector<Contract>>;

/// What a contract for a whole graph means for each of its nodes.
NodeContracts for_all_nodes(const Graph& graph, const Contract& contract);

Limits formula_limits(const Graph& graph, const Sample& sample, const Values& expected,
                      const NodeContracts& contracts);
/// The same with the true values, for a graph that has only one right answer.
Expectation expect_by_formulas(const Graph& graph, const Sample& sample,
                               const NodeContracts& contracts);
/// The same for a few rows at a time, for one node whose output has a plain type.
void expect_each_run(const Graph& graph, const Sample& sample, const Contract& contract,
                     const ExpectationSink& sink);

}  // namespace test_ops
