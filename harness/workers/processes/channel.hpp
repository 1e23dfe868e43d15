#pragma once

#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>

#include "harness/json.hpp"

namespace test_ops {

/// Messages between the program and a worker: MessagePack, each after a mark and its length, on a
/// socket.
class Channel {
 public:
  /// Where a worker finds its end.
  static constexpr int worker_descriptor = 3;

  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  int descriptor() const { return descriptor_; }

  /// Any thread may send. Returns false if either end is closed.
  bool send(const Json& message);

  enum class Read { data, nothing_yet, closed };
  Read read(bool wait);
  struct Corrupt : std::runtime_error {
    Corrupt() : std::runtime_error("the backend wrote to a descriptor that is not its own") {}
  };
  /// The next message that has arrived whole. Throws Corrupt.
  std::optional<Json> take();

 private:
  int descriptor_;
  std::mutex send_mutex_;
  std::string received_;
  size_t taken_ = 0;
};

}  // namespace test_ops
