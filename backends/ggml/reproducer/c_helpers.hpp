#pragma once

#include <string>

#include "backends/reproduction.hpp"
#include "ops/graph/graph.hpp"

namespace test_ops::ggml {

struct HelperNeeds {
  bool extra_buffers = false;
  bool split_tensors = false;
};

/// What comes before `main`: the includes, and just those functions that this program calls.
std::string c_helpers(const Graph& graph, const Reproduction& shown, const HelperNeeds& needs);

}  // namespace test_ops::ggml
