#pragma once

#include "backends/backend.hpp"

namespace test_ops {

std::unique_ptr<Backend> open_ggml(const BackendSpec& spec, const BackendSettings& settings);
std::vector<std::string> ggml_device_names(const BackendSettings& settings);

}  // namespace test_ops
