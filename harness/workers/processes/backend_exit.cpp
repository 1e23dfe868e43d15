#include "harness/workers/processes/backend_exit.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "harness/stop.hpp"

namespace test_ops {
namespace {

constexpr int unsettled = -1;

/// 0 until a backend runs here. A child that a backend forks has another id, and exits as usual.
std::atomic<pid_t> backend_process = 0;
std::atomic<int> settled_status = unsettled;

/// Ends a run that has not passed, before a library's destructor can give it another status.
void exit_unless_passed() {
  const int status = settled_status;
  if (getpid() != backend_process || status == 0) return;
  if (status == unsettled)
    std::fputs("test-ops: the backend exited mid-run; drop --no-isolate to go on past it\n",
               stderr);
  std::fflush(nullptr);
  _exit(status == unsettled ? 1 : status);
}

}  // namespace

void fail_on_early_exit() {
  if (backend_process.exchange(getpid()) != 0) return;
  std::atexit(exit_unless_passed);
  std::at_quick_exit(exit_unless_passed);
}

int settle_exit_status(int status) {
  settled_status = status;
  // An interrupted backend may still be running, and its destructors could wait for it.
  if (backend_process != 0 && stop_signal() != 0) _exit(status);
  return status;
}

}  // namespace test_ops
