#pragma once

#include <optional>

// A backend in the program's own process can end it, even with status 0. Here such a thread is
// halted instead, so that the main thread can finish the reports and choose the status.
namespace test_ops {

struct BackendExit {
  /// The signal of a crash, or 0 for a call of exit, _exit, _Exit or quick_exit.
  int signal = 0;
  int status = 0;
};

/// Call it on the main thread, before a backend is loaded on another.
void intercept_backend_exits();

/// Whether a thread has tried to end the process.
std::optional<BackendExit> backend_exit();

/// A thread is stuck in the backend, so the program must end without running destructors.
void note_stuck_backend();

/// The last call of `main`. From here on, no library's destructor can change the status.
int settle_exit_status(int status);

}  // namespace test_ops
