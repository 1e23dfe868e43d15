#pragma once

#include "backends/ggml/watch/windows/picked_pieces.hpp"

namespace test_ops::watch {

/// How much of a window's memory can be read.
enum class Readable { nothing, operands, all };

/// Puts a group of a graph into words, with the values behind a part of its result.
Window describe(Nodes graph, const Group& group, const TensorBytes& bytes, const Picks& part,
                Readable readable);

}  // namespace test_ops::watch
