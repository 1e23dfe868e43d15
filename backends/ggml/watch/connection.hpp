#pragma once

#include <unistd.h>

#include <cstdlib>

#include "backends/ggml/watch/program_ggml.hpp"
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

  void tell(Writer& writer) { open_ = open_ && send_all(socket_, writer.message()); }

  /// Waits for the verdict, so that the judge never competes with the program's threads.
  void submit(const Window& window) {
    Writer writer(MessageKind::window);
    transfer_window(writer, window);
    tell(writer);
    std::byte judged{};
    open_ = open_ && receive_value(socket_, judged);
  }

 private:
  int socket_;
  bool open_ = false;
  Orders orders_;
};

}  // namespace test_ops::watch
