#pragma once

#include <map>

#include "backends/ggml/nodes/node_site.hpp"

namespace test_ops::ggml {

/// The constructor in ggml of each node, by its op.
using NodeBuilders = std::map<std::string_view, NodeBuilder>;

const NodeBuilders& node_builders();

NodeBuilders elementwise_builders();
NodeBuilders movement_builders();
NodeBuilders window_builders();
NodeBuilders scan_builders();
NodeBuilders training_builders();

}  // namespace test_ops::ggml
