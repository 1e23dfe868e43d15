#pragma once

#include "ops/composite/script.hpp"
#include "ops/graph/graph.hpp"

namespace test_ops {

inline constexpr std::array<std::string_view, 4> view_heads = {"view", "reshape", "permute",
                                                               "transpose"};

/// What a statement with one of those heads makes of its operand. A reshape may add a node.
/// Throws std::invalid_argument.
View apply_view(const Statement& statement, const View& source, Graph& graph);

/// Throws std::invalid_argument.
void require_strides(const Layout& layout, Strides strides);

}  // namespace test_ops
