#include "harness/workers/backend_exit.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "backends/system/system.hpp"

namespace test_ops {
namespace {

/// 0 until exits are intercepted. A child that a backend forks has another id, and exits as usual.
std::atomic<pid_t> intercepting_process = 0;
std::atomic<bool> exit_attempted = false;
std::atomic<int> attempted_signal = 0;
std::atomic<int> attempted_status = 0;
std::atomic<bool> backend_is_stuck = false;
std::atomic<int> settled_status = -1;

void die_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Returns if the attempt should take its course.
void intercept_exit(BackendExit attempt) {
  if (getpid() != intercepting_process) return;
  if (settled_status >= 0 || thread_id() == getpid()) {
    if (attempt.signal == 0) end_process(settled_status >= 0 ? settled_status.load() : 1);
    return;
  }
  attempted_signal = attempt.signal;
  attempted_status = attempt.status;
  backend_is_stuck = exit_attempted = true;
  // This thread may hold a lock that the main one needs, so it does not wait for ever.
  for (unsigned seconds = 30; seconds > 0;) seconds = sleep(seconds);
  end_process(1);
}

[[noreturn]] void exit_through_libc(const char* function, int status) {
  intercept_exit({0, status});
  reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, function))(status);
  end_process(status);
}

}  // namespace

void intercept_backend_exits() {
  if (intercepting_process.exchange(getpid()) != 0) return;
  for (const int fatal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    std::signal(fatal, [](int signal) {
      intercept_exit({signal, 0});
      die_by_signal(signal);
    });
  }
  // libc's own calls of exit, as in errx, pass the functions below by. By now the objects that the
  // reports need may be gone.
  std::atexit([] {
    if (getpid() == intercepting_process && settled_status < 0) end_process(1);
  });
}

std::optional<BackendExit> backend_exit() {
  if (!exit_attempted) return std::nullopt;
  return BackendExit{attempted_signal, attempted_status};
}

void note_stuck_backend() {
  backend_is_stuck = true;
}

int settle_exit_status(int status) {
  settled_status = status == 0 && exit_attempted ? 1 : status;
  if (!backend_is_stuck) return status;
  std::fflush(stderr);
  // For the core file, in which the halted thread is still where it crashed.
  if (attempted_signal != 0) die_by_signal(attempted_signal);
  end_process(settled_status);
}

}  // namespace test_ops

// Libraries bind to the program's definitions before libc's.
extern "C" {

void exit(int status) noexcept {
  test_ops::exit_through_libc("exit", status);
}

void quick_exit(int status) noexcept {
  test_ops::exit_through_libc("quick_exit", status);
}

void _exit(int status) {
  test_ops::intercept_exit({0, status});
  test_ops::end_process(status);
}

void _Exit(int status) noexcept {
  _exit(status);
}
}
