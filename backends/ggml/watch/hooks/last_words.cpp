#include "backends/ggml/watch/hooks/last_words.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "backends/system/system.hpp"

namespace test_ops::watch {
namespace {

constexpr std::array fatal_signals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

std::array<struct sigaction, fatal_signals.size()> earlier_actions;
std::atomic<const std::function<void(int)>*> current_words = nullptr;
std::atomic<pid_t> speaker = 0;

void restore_actions() {
  for (size_t i = 0; i < fatal_signals.size(); ++i)
    sigaction(fatal_signals[i], &earlier_actions[i], nullptr);
}

void on_fatal_signal(int signal, siginfo_t* cause, void* /*context*/) {
  pid_t nobody = 0;
  if (speaker.compare_exchange_strong(nobody, thread_id())) {
    // Speaking allocates, which hangs if the kernel has wrecked the heap.
    constexpr unsigned most_seconds = 60;
    alarm(most_seconds);
    if (const auto* say = current_words.load()) (*say)(signal);
    alarm(0);
    speaker = -1;
  }
  // The other threads of a kernel often fail in the same way.
  while (speaker > 0 && speaker != thread_id()) usleep(1000);
  restore_actions();
  // A fault comes again by itself.
  if (cause->si_code <= 0 || signal == SIGTRAP) raise(signal);
}

}  // namespace

LastWords::LastWords(std::function<void(int)> say) : say_(std::move(say)) {
  current_words = &say_;
  struct sigaction action {};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (size_t i = 0; i < fatal_signals.size(); ++i)
    sigaction(fatal_signals[i], &action, &earlier_actions[i]);
}

LastWords::~LastWords() {
  restore_actions();
  current_words = nullptr;
}

}  // namespace test_ops::watch
