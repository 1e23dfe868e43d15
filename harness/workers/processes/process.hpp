#pragma once

#include <sys/types.h>

#include <memory>

#include "harness/workers/processes/channel.hpp"
#include "harness/workers/protocol.hpp"

namespace test_ops {

struct WorkerEnd {
  /// Such as "exited with status 1".
  std::string text;
  /// 0 if it exited.
  int signal = 0;
};

/// A worker process, seen from the program. It is killed with this object, or with the program.
class WorkerProcess {
 public:
  explicit WorkerProcess(const Opening& opening);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  Channel& channel() { return *channel_; }
  int output() const { return output_; }

  /// Waits for the answer to the opening. Throws std::invalid_argument or Unavailable.
  Json await_ready(double seconds);

  bool has_ended() const;
  /// It then ends by itself.
  void close_input();
  /// Gives it `grace` seconds to end, then kills it and every process that it started.
  WorkerEnd finish(double grace);

 private:
  int output_;
  std::unique_ptr<Channel> channel_;
  pid_t pid_ = -1;
};

/// Throws what a worker's bad_input or unavailable message stands for.
void throw_if_refusal(const Json& message);

/// Starts a worker for a role that only answers.
Json ask_worker(const Opening& opening);

/// Throws std::invalid_argument if it is not on the PATH.
std::string find_sanitizer();

}  // namespace test_ops
