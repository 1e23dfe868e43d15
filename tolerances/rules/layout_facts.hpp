#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/graph/graph.hpp"

namespace test_ops {

/// What `when` can ask of a node's memory. Several keys together may make a layout, and a node of a
/// GRAPH has no keys for it.
const std::vector<std::string>& layout_fact_names();

/// None if the node lacks that operand.
std::optional<bool> layout_fact(std::string_view name, const Graph& graph, const Node& node);

}  // namespace test_ops
