#include "harness/worker/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace test_ops {

Channel::~Channel() {
  close(descriptor_);
}

void Channel::send(const Json& message) {
  std::string frame(sizeof(uint32_t), '\0');
  Json::to_msgpack(message, frame);
  const auto length = static_cast<uint32_t>(frame.size() - sizeof(uint32_t));
  std::memcpy(frame.data(), &length, sizeof length);
  const std::lock_guard lock(send_mutex_);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

Channel::Read Channel::read(bool wait) {
  received_.erase(0, std::exchange(taken_, 0));
  static thread_local std::array<char, 1 << 16> buffer;
  const ssize_t count = recv(descriptor_, buffer.data(), buffer.size(), wait ? 0 : MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return Read::nothing_yet;
  if (count <= 0) return Read::closed;
  received_.append(buffer.data(), count);
  return Read::data;
}

std::optional<Json> Channel::take() {
  const std::string_view rest = std::string_view(received_).substr(taken_);
  uint32_t length = 0;
  if (rest.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, rest.data(), sizeof length);
  if (rest.size() < sizeof length + length) return std::nullopt;
  taken_ += sizeof length + length;
  return Json::from_msgpack(rest.substr(sizeof length, length));
}

}  // namespace test_ops
