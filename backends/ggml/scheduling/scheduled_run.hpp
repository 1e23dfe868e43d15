#pragma once

#include "backends/backend.hpp"
#include "backends/ggml/scheduling/device_group.hpp"

namespace test_ops::ggml {

/// For an arena of one slot. The group must outlive the result.
std::unique_ptr<Prepared> prepare_scheduled(DeviceGroup& group, const Arena& arena);

}  // namespace test_ops::ggml
