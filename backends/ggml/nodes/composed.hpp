// Nodes that one constructor of ggml makes of several, such as a convolution of IM2COL and MUL_MAT.
#pragma once

#include "backends/ggml/nodes/node_site.hpp"

namespace test_ops::ggml {

/// The attribute that asks for such a constructor. It is no word of op_params.
inline constexpr std::string_view route_attribute = "via";

bool is_composed(const Node& node);

/// The result has memory of its own. Throws Inexpressible, and KernelFailure for a wrong shape.
Tensor* build_composed(const NodeSite& site);

}  // namespace test_ops::ggml
