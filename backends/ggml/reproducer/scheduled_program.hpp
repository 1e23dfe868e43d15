#pragma once

#include "backends/arena.hpp"
#include "backends/ggml/scheduling/device_group.hpp"
#include "backends/reproduction.hpp"

namespace test_ops::ggml {

/// As write_program, for a graph under the scheduler. It runs the schedule that failed, or after a
/// crash each in turn.
Reproducer write_scheduled_program(const DeviceGroup& group, const Installation& installation,
                                   const Arena& arena, const Reproduction& shown);

}  // namespace test_ops::ggml
