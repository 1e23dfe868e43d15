#pragma once

#include <cstddef>
#include <vector>

namespace test_ops {

/// The order in which to start tasks of these costs. It is their own, but for long tasks near the
/// end, which start early enough not to keep all other threads waiting for them.
std::vector<size_t> start_order(const std::vector<double>& costs, int threads);

}  // namespace test_ops
