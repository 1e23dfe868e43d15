// Both ends of the socket between a watched program and test-ops.
#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <span>

#include "backends/ggml/watch/wire.hpp"

namespace test_ops::watch {

/// These two return false once the other end is gone.
inline bool send_all(int socket, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes = bytes.subspan(sent);
  }
  return true;
}

inline bool receive_all(int socket, std::span<std::byte> room) {
  while (!room.empty()) {
    const ssize_t received = recv(socket, room.data(), room.size(), 0);
    if (received == 0 || (received < 0 && errno != EINTR)) return false;
    if (received > 0) room = room.subspan(received);
  }
  return true;
}

template <typename Plain>
bool receive_value(int socket, Plain& value) {
  return receive_all(socket, std::as_writable_bytes(std::span(&value, 1)));
}

inline bool receive_message(int socket, MessageKind& kind, std::vector<std::byte>& body) {
  MessageHead head{};
  if (!receive_value(socket, head)) return false;
  kind = head.kind;
  body.resize(head.bytes);
  return receive_all(socket, body);
}

}  // namespace test_ops::watch
