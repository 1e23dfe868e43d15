#pragma once

#include <string>

#include "backends/reproduction.hpp"
#include "ops/graph/graph.hpp"

namespace test_ops::ggml {

/// What comes before `main`: the includes, and just those functions that this program calls.
std::string c_helpers(const Graph& graph, const Reproduction& shown, bool has_extra_buffers);

}  // namespace test_ops::ggml
