#pragma once

#include <unistd.h>

#include <cstdlib>

#include "backends/ggml/watch/hooks/program_ggml.hpp"
#include "backends/ggml/watch/sockets.hpp"
#include "backends/ggml/watch/wire.hpp"
#include "backends/system/system.hpp"

namespace test_ops::watch {

/// One process's line to test-ops. If it breaks, the program goes on unwatched.
class Connection {
 public:
  Connection() : socket_(open_local_socket()) {
    const char* name = std::getenv(socket_variable);
    const sockaddr_un address = local_address(name != nullptr ? name : "");
    open_ = name != nullptr &&
            connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
            receive_value(socket_, orders_);
    Writer greeting(MessageKind::greeting);
    greeting.list(program_ggml().path);
    greeting.list(program_ggml().problem);
    tell(greeting);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close(socket_); }

  bool is_open() const { return open_; }
  const Orders& orders() const { return orders_; }

  void announce(const GraphStart& start) {
    Writer writer(MessageKind::graph);
    writer(start);
    tell(writer);
  }

  /// It does not wait for the verdict, but test-ops takes only so much at a time.
  void submit(const Window& window) {
    Writer writer(MessageKind::window);
    transfer_window(writer, window);
    tell(writer);
  }

  void report(const Check& check) {
    Writer writer(MessageKind::check);
    transfer_check(writer, check);
    tell(writer);
  }

  /// Why test-ops has no reference for these nodes; empty if it has one.
  std::string why_opaque(const Window& window) {
    Writer writer(MessageKind::question);
    transfer_window(writer, window);
    return ask(writer);
  }

  /// Waits until test-ops has taken its progress off the terminal.
  void end_graph(const std::vector<Peak>& peaks) {
    Writer writer(MessageKind::graph_end);
    writer.list(peaks);
    ask(writer);
  }

 private:
  void tell(Writer& writer) { open_ = open_ && send_all(socket_, writer.message()); }

  std::string ask(Writer& writer) {
    tell(writer);
    MessageKind kind{};
    std::vector<std::byte> body;
    open_ = open_ && receive_message(socket_, kind, body);
    std::string answer;
    if (open_) Reader(body).list(answer);
    return answer;
  }

  int socket_;
  bool open_ = false;
  Orders orders_;
};

}  // namespace test_ops::watch
