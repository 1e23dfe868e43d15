#pragma once

#include <cstdint>

namespace test_ops {

/// The cores that this process may use.
int usable_cores();

/// What can still be allocated without swapping, within any container's limit.
int64_t available_memory();

}  // namespace test_ops
