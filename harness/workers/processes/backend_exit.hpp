#pragma once

// A backend in the program's own process can end it, even with status 0, which CI takes for a pass.
namespace test_ops {

/// From now on, a call of exit or quick_exit before `settle_exit_status` gives status 1. No handler
/// runs for _exit, so that keeps its own status.
void fail_on_early_exit();

/// The last call of `main`, with the status that it returns.
int settle_exit_status(int status);

}  // namespace test_ops
