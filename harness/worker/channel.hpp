#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "harness/json.hpp"

namespace test_ops {

/// Messages between the program and a worker: MessagePack, each after its length, on a socket.
class Channel {
 public:
  /// Where a worker finds its end.
  static constexpr int worker_descriptor = 3;

  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  int descriptor() const { return descriptor_; }

  /// Any thread may send. A dead peer is found by reading, so errors are ignored here.
  void send(const Json& message);

  enum class Read { data, nothing_yet, closed };
  Read read(bool wait);
  /// The next message that has arrived whole.
  std::optional<Json> take();

 private:
  int descriptor_;
  std::mutex send_mutex_;
  std::string received_;
  size_t taken_ = 0;
};

}  // namespace test_ops
