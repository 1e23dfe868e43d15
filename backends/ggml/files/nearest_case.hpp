#pragma once

#include "ops/cases/case.hpp"

namespace test_ops::ggml {

/// The case of a node's own op, with strides as near to the node's as its keys can say. None if no
/// such case computes the node.
std::optional<Case> nearest_case(const Node& node);

}  // namespace test_ops::ggml
