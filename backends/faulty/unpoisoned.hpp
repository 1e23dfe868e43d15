#pragma once

#include "backends/backend.hpp"

namespace test_ops {

/// Gives a kernel the memory that test-backend-ops would. Outputs, gaps and guard bands hold random
/// finite numbers in place of poison, and only the output and the guard bands are read back.
std::unique_ptr<Prepared> without_poison(std::unique_ptr<Prepared> prepared, const Arena& arena);

}  // namespace test_ops
