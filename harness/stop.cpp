#include "harness/stop.hpp"

#include <atomic>
#include <cmath>
#include <csignal>

namespace test_ops {
namespace {

std::atomic<int> caught_signal = 0;
std::atomic<bool> came_from_terminal = false;
std::atomic<std::chrono::steady_clock::time_point> caught_at;

void note_stop_signal(int signal, siginfo_t* sender, void* /*context*/) {
  const auto now = std::chrono::steady_clock::now();
  if (caught_signal == 0) {
    caught_at = now;
    came_from_terminal = sender->si_code == SI_KERNEL;
    caught_signal = signal;
  } else if (now - caught_at.load() > std::chrono::seconds(1)) {
    // `timeout` and a closing terminal each send two at once, which are one request.
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

struct Deadline {
  Stopwatch clock;
  double seconds = INFINITY;
};

Deadline& deadline() {
  static Deadline one;
  return one;
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_sigaction = note_stop_signal;
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    // As nohup asks.
    if (inherited.sa_handler == SIG_IGN && (signal == SIGHUP || signal == SIGQUIT)) continue;
    sigaction(signal, &action, nullptr);
  }
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

void set_deadline(double seconds) {
  deadline() = {{}, seconds};
}

std::string stop_reason() {
  if (caught_signal != 0) return "interrupted";
  return deadline().clock.seconds() > deadline().seconds ? "the deadline passed" : "";
}

void forget_stop_signal() {
  caught_signal = 0;
}

bool was_stopped_by_ctrl_c() {
  return caught_signal == SIGINT && came_from_terminal;
}

int stop_signal() {
  return caught_signal;
}

}  // namespace test_ops
