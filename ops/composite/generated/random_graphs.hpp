#pragma once

#include "ops/composite/graph_case.hpp"

namespace test_ops {

/// A well-typed graph of 2 to 12 ops, whose values stay in the range of f16. Its weights have some
/// of these types.
GraphCase random_graph(Stream& stream, const Types& weight_types);

/// For `fuzz`: a new graph, or one that differs from `start` in its sizes and in a few conditions.
GraphCase fuzzed_graph(const GraphCase& start, Stream& stream, const Types& weight_types);

}  // namespace test_ops
