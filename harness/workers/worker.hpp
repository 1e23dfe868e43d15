#pragma once

#include "backends/backend.hpp"

namespace test_ops {

/// The first argument with which the program starts itself as a worker.
inline constexpr const char* worker_argument = "--internal-worker";

/// Serves its channel until the other end closes.
[[noreturn]] void worker_main(const BackendOpener& open = open_backend);

}  // namespace test_ops
