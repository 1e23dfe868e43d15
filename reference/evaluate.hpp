#pragma once

#include "reference/formula.hpp"

namespace test_ops {

/// Takes a row of an output, or several short ones, before they are stored as `type`.
/// `first` is the index of its first element among all the outputs'.
using RowSink = std::function<void(const Type& type, int64_t first, const BoundedRow& values)>;

/// For each node, the methods of which a backend may keep any one.
using NodeMethods = std::vector<std::vector<Method>>;

/// What a node's limits may assume of its operands. Those that earlier nodes make are neither exact
/// nor independent, like a model's. Of a written graph's own data, only `uniform` is like an op's.
Profile profile_of_operands(const Graph& graph, size_t node, Profile drawn);

/// Runs the formulas of a graph's nodes on a sample, each on the bounds of those before it.
void evaluate_graph(const Graph& graph, const Sample& sample, const NodeMethods& methods,
                    const RowSink& sink);

/// What the outputs hold if each node has this method.
Values evaluate_outputs(const Graph& graph, const Sample& sample, const Method& method);

}  // namespace test_ops
