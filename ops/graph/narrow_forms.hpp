#pragma once

#include "ops/graph/graph.hpp"

namespace test_ops {

/// Names a node on 16-bit floats that only a plugin or a Python kernel is given, since ggml and our
/// own kernels take that op only in wider ones. Empty if the graph has none.
std::string narrow_form(const Graph& graph);

}  // namespace test_ops
