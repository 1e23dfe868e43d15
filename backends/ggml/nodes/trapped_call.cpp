#include "backends/ggml/nodes/trapped_call.hpp"

#include <array>
#include <csetjmp>
#include <csignal>

namespace test_ops::ggml {
namespace {

thread_local sigjmp_buf* way_back = nullptr;

void leave_trapped_call(int signal) {
  if (way_back != nullptr) siglongjmp(*way_back, 1);
  // It is another thread's.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

bool returns_from(const std::function<void()>& call) {
  constexpr std::array signals = {SIGABRT, SIGSEGV};
  struct sigaction trap {};
  trap.sa_handler = leave_trapped_call;
  trap.sa_flags = SA_NODEFER;
  std::array<struct sigaction, signals.size()> usual{};
  for (size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &trap, &usual[i]);

  sigjmp_buf here;
  volatile bool has_returned = false;
  way_back = &here;
  if (sigsetjmp(here, 0) == 0) {
    call();
    has_returned = true;
  }
  way_back = nullptr;
  for (size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &usual[i], nullptr);
  return has_returned;
}

}  // namespace test_ops::ggml
