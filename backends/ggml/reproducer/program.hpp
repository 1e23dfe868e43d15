#pragma once

#include "backends/arena.hpp"
#include "backends/ggml/running/target.hpp"
#include "backends/reproduction.hpp"

namespace test_ops::ggml {

/// A C program that builds the arena's graph by the calls that we make, lays it out as we do, runs
/// it on the device, and exits 1 while the fault is there. Throws std::invalid_argument.
Reproducer write_program(const Target& target, const std::string& device,
                         const Installation& installation, const Arena& arena,
                         const Reproduction& shown);

}  // namespace test_ops::ggml
