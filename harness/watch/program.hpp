#pragma once

#include <poll.h>

#include <functional>
#include <map>
#include <optional>

#include "backends/ggml/watch/wire.hpp"
#include "harness/stop.hpp"

namespace test_ops::watch {

/// Takes what the program's processes say.
struct Listener {
  std::function<void(const std::string& library, const std::string& problem)> greeted;
  std::function<void(const std::string& library, Window&)> window;
  std::function<void(const GraphStart&)> graph;
  std::function<void(const std::vector<Peak>&)> peaks;
};

/// The watched program, which keeps our standard input and output.
class Program {
 public:
  /// Throws std::invalid_argument if there is no such program, or no library to put into it.
  Program(std::vector<std::string> command, const Orders& orders);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Starts it, and returns its status as a shell gives it.
  int run(const Listener& listener);

 private:
  void start();
  void admit();
  /// Returns false once that process has gone.
  bool hear(int socket, const Listener& listener);
  void pass_on_stop();

  std::vector<std::string> command_;
  Orders orders_;
  std::string path_;
  std::string preload_;
  std::string socket_name_;
  pid_t process_ = 0;
  /// The first accepts the others.
  std::vector<pollfd> sockets_;
  std::map<int, std::string> libraries_;
  std::optional<Stopwatch> stopping_;
};

}  // namespace test_ops::watch
