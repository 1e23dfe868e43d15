#pragma once

#include "ops/graph/node.hpp"

namespace test_ops {

/// The keys that stand for a node's operands, beyond `type`, and `ne` or `ne_a`, of the first.
Settings operand_keys(const Node& node);

}  // namespace test_ops
