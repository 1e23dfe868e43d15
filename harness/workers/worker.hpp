#pragma once

namespace test_ops {

/// The first argument with which the program starts itself as a worker.
inline constexpr const char* worker_argument = "--internal-worker";

/// Serves its channel until the other end closes.
[[noreturn]] void worker_main();

}  // namespace test_ops
