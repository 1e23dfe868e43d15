#include "harness/stop.hpp"

#include <cmath>
#include <csignal>

namespace test_ops {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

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
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void set_deadline(double seconds) {
  deadline() = {{}, seconds};
}

std::string stop_reason() {
  if (caught_signal != 0) return "interrupted";
  return deadline().clock.seconds() > deadline().seconds ? "the deadline passed" : "";
}

int stop_signal() {
  return caught_signal;
}

}  // namespace test_ops
