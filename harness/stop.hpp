#pragma once

#include <chrono>
#include <string>

// Whether the run must end early. Signals are process-wide, so this is too.
namespace test_ops {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// From now on, Ctrl-C, SIGTERM, SIGHUP and SIGQUIT only ask the run to stop; another, over a
/// second later, ends the program. A closed pipe, or a file past `ulimit -f`, is an error of the
/// write.
void catch_stop_signals();
void set_deadline(double seconds);

/// Empty while the run may go on.
std::string stop_reason();
/// 0 if none came.
int stop_signal();
/// A terminal sends that to each process of the job.
bool was_stopped_by_ctrl_c();
/// For a command that has taken the signal as its usual end.
void forget_stop_signal();

}  // namespace test_ops
