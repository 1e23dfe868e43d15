// What the library inside a watched program tells test-ops. One build makes both ends, so plain
// structs travel as their bytes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "backends/ggml/import/seen_tensor.hpp"
#include "ops/tensor/picks.hpp"

namespace test_ops::watch {

/// The name of an abstract socket.
inline constexpr const char* socket_variable = "TEST_OPS_WATCH";

/// What test-ops says to each process that connects.
struct Orders {
  uint64_t seed = 0;
  bool judges_all = false;
  bool wide_groups = false;
};

enum class MessageKind : int64_t {
  /// The path of libggml-base, and why it cannot be watched, if so.
  greeting,
  /// A Window, which test-ops answers with one byte once it has judged it.
  window,
  /// A GraphStart, before the graph runs, since it may not come back.
  graph,
  /// The Peaks that rose in a graph.
  peaks
};

struct MessageHead {
  MessageKind kind;
  uint64_t bytes;
};

using ggml::absent;
using ggml::Name;
using ggml::SeenTensor;

/// The values of a tensor, or of some of its rows, packed densely.
struct Piece {
  int tensor = 0;
  /// Whether these are an operand's values after a node has written to it.
  bool is_update = false;
  Picks picks{};
  /// The dimension whose picks are those that a tensor of row numbers names.
  int table_axis = absent;
  /// For that tensor of row numbers, the same picks.
  std::vector<int64_t> named_rows{};
  std::vector<std::byte> bytes{};
};

/// Those of a graph's ROPE; an empty range if it has none.
struct Positions {
  int64_t lowest = 0;
  int64_t highest = -1;

  bool empty() const { return highest < lowest; }
  /// In a context shift they are distances, and negative.
  bool are_tokens() const { return !empty() && lowest >= 0; }
  /// A power of two above the size of each.
  int64_t reach() const {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(-lowest, highest) + 1));
  }
};

struct Location {
  /// Counts the graphs of a process, from 1.
  int64_t graph = 0;
  int64_t layer = absent;
  Positions positions;
  int threads = 0;
  Name device;
  /// The buffer type of the weights, if it is not the device's own.
  Name weights_buffer;
  /// Whether a result lies over an operand.
  bool shares_memory = false;
  /// The signal that ended the program, or what ggml returned; 0 if all went well.
  int signal = 0;
  int status = 0;
};

/// Nodes that ran in one call, so that the backend could fuse them.
struct Window {
  Location location;
  /// Each comes after its sources.
  std::vector<SeenTensor> tensors;
  std::vector<Piece> pieces;
  /// Why it has no pieces.
  std::string problem;
};

/// Of a graph, or of one of the parts that the scheduler splits it into.
struct GraphStart {
  int64_t graphs = 0;
  int64_t nodes = 0;
  /// Why it runs unwatched, and then the op of each node.
  std::string problem{};
  std::vector<Name> ops{};
};

/// The largest finite size in a node's result so far.
struct Peak {
  Name name;
  Name op;
  int64_t layer = absent;
  float size = 0;
};

class Writer {
 public:
  explicit Writer(MessageKind kind) { (*this)(MessageHead{kind, 0}); }

  template <typename Plain>
  requires std::is_trivially_copyable_v<Plain>
  void operator()(const Plain& value) { append(std::span(&value, 1)); }
  template <typename List>
  void list(const List& items) {
    (*this)(items.size());
    append(std::span(items));
  }
  template <typename List>
  void count(const List& items) {
    (*this)(items.size());
  }

  std::span<const std::byte> message() {
    const uint64_t body = bytes_.size() - sizeof(MessageHead);
    std::memcpy(&bytes_[offsetof(MessageHead, bytes)], &body, sizeof body);
    return bytes_;
  }

 private:
  void append(auto items) {
    const auto added = std::as_bytes(items);
    bytes_.insert(bytes_.end(), added.begin(), added.end());
  }

  std::vector<std::byte> bytes_;
};

class Reader {
 public:
  explicit Reader(std::span<const std::byte> body) : rest_(body) {}

  template <typename Plain>
  requires std::is_trivially_copyable_v<Plain>
  void operator()(Plain& value) { take(std::span(&value, 1)); }
  template <typename List>
  void list(List& items) {
    count(items);
    take(std::span(items));
  }
  template <typename List>
  void count(List& items) {
    size_t size = 0;
    (*this)(size);
    need(size);
    items.resize(size);
  }

 private:
  void need(size_t bytes) const {
    if (bytes > rest_.size()) throw std::runtime_error("the program sent a damaged message");
  }
  void take(auto items) {
    const auto room = std::as_writable_bytes(items);
    need(room.size());
    std::copy_n(rest_.data(), room.size(), room.data());
    rest_ = rest_.subspan(room.size());
  }

  std::span<const std::byte> rest_;
};

/// These two write a message's body, or read one.
void transfer_start(auto& stream, auto& start) {
  stream(start.graphs);
  stream(start.nodes);
  stream.list(start.problem);
  stream.list(start.ops);
}

void transfer_window(auto& stream, auto& window) {
  stream(window.location);
  stream.list(window.tensors);
  stream.list(window.problem);
  stream.count(window.pieces);
  for (auto& piece : window.pieces) {
    stream(piece.tensor);
    stream(piece.is_update);
    for (auto& locations : piece.picks) stream.list(locations);
    stream(piece.table_axis);
    stream.list(piece.named_rows);
    stream.list(piece.bytes);
  }
}

}  // namespace test_ops::watch
