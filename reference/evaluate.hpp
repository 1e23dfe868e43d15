#pragma once

#include "reference/formula.hpp"

namespace test_ops {

/// Takes one row of an output, before it is stored as `type`.
/// `first` is the place of its first element among all the outputs'.
using RowSink = std::function<void(const Type& type, int64_t first, const BoundedRow& values)>;

/// Runs the formulas of a graph's nodes on a sample, each on the bounds of those before it.
void evaluate_graph(const Graph& graph, const Sample& sample, const Method& method,
                    const RowSink& sink);

/// The same for what the outputs then hold.
Values evaluate_outputs(const Graph& graph, const Sample& sample, const Method& method);

}  // namespace test_ops
