#pragma once

#include <poll.h>

#include <map>
#include <optional>

#include "backends/ggml/watch/wire.hpp"
#include "harness/stop.hpp"

namespace test_ops::watch {

/// Takes what the program's processes say.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void greeted(const std::string& library, const std::string& problem) = 0;
  virtual void graph_began(const GraphStart& start) = 0;
  virtual void judge(const std::string& library, Window window) = 0;
  virtual void checked(const std::string& library, Check check) = 0;
  /// The program waits for these two.
  virtual std::string why_opaque(const Window& window) = 0;
  virtual void graph_ended(const std::vector<Peak>& peaks) = 0;
  /// After each message, and often while there is none.
  virtual void catch_up() = 0;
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
  int run(Listener& listener);

 private:
  void start();
  void admit();
  /// Returns false once that process has gone.
  bool hear(int socket, Listener& listener);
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
  std::vector<std::byte> body_;
  std::optional<Stopwatch> stopping_;
};

}  // namespace test_ops::watch
