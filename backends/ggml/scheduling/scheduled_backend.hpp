#pragma once

#include "backends/backend.hpp"

namespace test_ops {

/// One or more devices of ggml's under its scheduler. Throws like open_backend.
std::unique_ptr<Backend> open_scheduled_ggml(const BackendSpec& spec,
                                             const BackendSettings& settings);

}  // namespace test_ops
