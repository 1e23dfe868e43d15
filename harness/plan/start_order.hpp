#pragma once

#include <cstddef>
#include <vector>

namespace test_ops {

/// What a task asks of the machine.
struct Load {
  double cost = 0;
  /// It takes much of a device's memory, so that no second such task runs beside it.
  bool is_wide = false;
};

/// The order in which to start tasks. It is their own, but for long tasks near the end, which start
/// early enough not to keep all other threads waiting for them.
///
/// Where threads take turns on a device, small tasks keep the device busy and large ones the host.
/// With `mixes_sizes`, tasks of each size start early enough to be spread over the run.
std::vector<size_t> start_order(const std::vector<Load>& loads, int threads, bool mixes_sizes);

}  // namespace test_ops
