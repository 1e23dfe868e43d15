#include "harness/workers/processes/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace test_ops {
namespace {

struct FrameHeader {
  /// Tells a message from what a backend wrote to the socket by mistake.
  uint32_t mark = 0xC1705E57;
  uint32_t length = 0;
};

}  // namespace

Channel::~Channel() {
  close(descriptor_);
}

bool Channel::send(const Json& message) {
  std::string frame(sizeof(FrameHeader), '\0');
  Json::to_msgpack(message, frame);
  const FrameHeader header{.length = static_cast<uint32_t>(frame.size() - sizeof(FrameHeader))};
  std::memcpy(frame.data(), &header, sizeof header);
  const std::lock_guard lock(send_mutex_);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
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
  FrameHeader header;
  if (rest.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest.data(), sizeof header);
  if (header.mark != FrameHeader().mark) throw Corrupt();
  if (rest.size() < sizeof header + header.length) return std::nullopt;
  taken_ += sizeof header + header.length;
  Json message = Json::from_msgpack(rest.substr(sizeof header, header.length), true, false);
  if (message.is_discarded()) throw Corrupt();
  return message;
}

}  // namespace test_ops
