#pragma once

#include "backends/backend.hpp"
#include "backends/ggml/running/target.hpp"

namespace test_ops::ggml {

/// The CUDA backend captures a graph when it has seen it twice, and replays it from then on.
inline constexpr int rounds_to_be_remembered = 3;

std::unique_ptr<Prepared> prepare_graph(const Target& target, const Arena& arena);

}  // namespace test_ops::ggml
