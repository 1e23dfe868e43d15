#pragma once

#include "backends/backend.hpp"

namespace test_ops {

/// `cpu`, or for the faults named cuda-*, `cuda`, with one planted fault.
std::unique_ptr<Backend> open_faulty(const BackendSpec& spec, const BackendSettings& settings);

}  // namespace test_ops
