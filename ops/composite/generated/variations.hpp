#pragma once

#include "ops/composite/graph_case.hpp"

// Scripts that differ from a graph in one thing. Some of them make no sense.
namespace test_ops {

/// Each breaks one condition under which a backend may fuse the graph's nodes.
std::vector<Script> near_misses(const GraphCase& pattern);
/// Each has one of its f32 inputs in bf16, for which a fused kernel may have a form of its own.
std::vector<Script> bf16_forms(const GraphCase& pattern);

/// Each is a sequence that ends in the graph, after one with another parameter, op or address.
std::vector<Script> sequences_into(const GraphCase& later);
/// Likewise, after one whose input has another type of the same size, and nothing else differs.
std::vector<Script> type_changes_into(const GraphCase& later);

/// Null if it cannot be judged, or if a product has activations that no model gives it.
std::optional<GraphCase> if_usual(const Script& script);

}  // namespace test_ops
