#pragma once

// Nodes that are copied from a graph of the same build, without a constructor.

#include "backends/ggml/import/seen_tensor.hpp"
#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {

/// `inputs` has a view for each of its sources. The node has no output yet.
Node opaque_node(const SeenTensor& seen, Inputs inputs);

Forms opaque_forms();

}  // namespace test_ops::ggml
