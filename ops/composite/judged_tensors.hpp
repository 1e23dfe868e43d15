#pragma once

#include "ops/graph/graph.hpp"

namespace test_ops {

/// The outputs of a written graph: the storages that are asked for, those that no op reads, the
/// inputs that it writes, and those that the judge must see in order to follow the backend.
std::vector<View> judged_tensors(const Graph& graph, const std::vector<size_t>& asked);

}  // namespace test_ops
