#pragma once

#include <sys/types.h>

#include <memory>

#include "harness/worker/channel.hpp"
#include "harness/worker/protocol.hpp"

namespace test_ops {

/// A worker process, seen from the program. It is killed with this object, or with the program.
class WorkerProcess {
 public:
  explicit WorkerProcess(const Opening& opening);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  Channel& channel() { return *channel_; }
  int chatter() const { return chatter_; }

  /// Waits for the answer to the opening. Throws std::invalid_argument or Unavailable.
  Json await_ready(double seconds);

  /// Gives it `grace` seconds to end, kills what is left, and says how it ended.
  std::string finish(double grace);

 private:
  int chatter_;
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
