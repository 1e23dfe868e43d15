#pragma once

#include "ops/composite/graph_case.hpp"

namespace test_ops {

/// The distinct numbers in the shapes of its inputs.
Sizes sizes_in(const Script& script);
/// With one number changed in all shapes at once, so that the operands still fit each other.
Script resized(Script script, int64_t from, int64_t to);

/// For `shrink`: those with a node, a parameter, a type, an arrow or an option less. Some of them
/// make no sense.
std::vector<Script> simpler_scripts(const GraphCase& graph);

}  // namespace test_ops
