#pragma once

#include "backends/backend.hpp"
#include "backends/ggml/target.hpp"

namespace test_ops::ggml {

std::unique_ptr<Prepared> prepare_graph(const Target& target, const Arena& arena);

}  // namespace test_ops::ggml
