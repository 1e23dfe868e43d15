#pragma once

#include "backends/backend.hpp"

namespace test_ops {

std::unique_ptr<Backend> open_plugin(const BackendSpec& spec, const BackendSettings& settings);

}  // namespace test_ops
