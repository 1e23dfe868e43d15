#pragma once

#include "ops/data/sample.hpp"

namespace test_ops {

/// For a graph that a device runs on many copies of its tensors: whether the last copy of the
/// outputs is what the graph gives by itself. Not so if the op looks across the copies, or at their
/// position.
bool last_copy_stands_alone(const Graph& graph, const Sample& sample);

}  // namespace test_ops
