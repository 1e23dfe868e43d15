#pragma once

#include "backends/ggml/watch/row_sample.hpp"

namespace test_ops::watch {

/// How much of a window's memory can be read.
enum class Readable { nothing, operands, all };

/// Puts a group of a graph into words, with its values.
Window describe(Nodes graph, const Group& group, const TensorBytes& bytes, const Sampling& sampling,
                Readable readable);

}  // namespace test_ops::watch
