#pragma once

#include "backends/ggml/running/prepared.hpp"

namespace test_ops::ggml {

/// Runs a graph while another thread runs it too, as a second model in one program would: on an
/// instance of the backend of its own, and in memory of its own.
std::unique_ptr<Prepared> prepare_with_rival(const Target& target, Device* device,
                                             const Arena& arena);

}  // namespace test_ops::ggml
