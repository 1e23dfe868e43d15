#pragma once

#include "backends/ggml/node_site.hpp"

namespace test_ops::ggml {

/// Throws Inexpressible.
Tensor* build_node(const NodeSite& site);

}  // namespace test_ops::ggml
