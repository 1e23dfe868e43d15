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
  /// The backend behind RPC, by the name of its registry.
  ggml::Name remote_family{};
};

enum class MessageKind : int64_t {
  /// The path of libggml-base, and why it cannot be watched, if so.
  greeting,
  /// A Window to judge.
  window,
  /// A Window without values. The answer says why test-ops has no reference for it, if so.
  question,
  /// A GraphStart, before the graph runs, since it may not come back.
  graph,
  /// The Peaks that rose in a graph. An empty answer lets the program go on.
  graph_end,
  /// A Check.
  check,
  /// From test-ops: a text.
  answer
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
  /// The address of the device's RPC server, if it has one.
  Name server;
  /// The buffer type of the weights, if it is not the device's own.
  Name weights_buffer;
  /// Whether a result lies over an operand.
  bool shares_memory = false;
  /// The signal that ended the program, or what ggml returned; 0 if all went well.
  int signal = 0;
  int status = 0;
};

/// A large group comes in several windows, one after the other, each with a part of its result.
struct Portion {
  int process = 0;
  bool is_last = true;
  /// Whether the group has never run before.
  bool is_new = false;
};

/// Nodes that ran in one call, so that the backend could fuse them.
struct Window {
  Location location;
  Portion portion;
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
  /// Those that have never run before. Each must get a verdict.
  int64_t new_nodes = 0;
};

/// Starts the reason for a NaN in a graph that ran whole, where nobody knows the node.
inline constexpr const char* unplaced_nan = "a NaN arose in graph ";

/// A verdict that needs no reference, and is reached within the program.
struct Check {
  enum class Kind {
    /// A device holds the bytes that it was given.
    copy,
    /// A backend's optimizer has kept each read on its side of a write.
    order,
    /// A result is as its node left it when another reads it.
    overwrite,
    /// A graph gives the same results whole as in pieces.
    whole,
    /// Each device of a tensor-parallel one has the sum of their partial results.
    sum,
    /// Nodes for which test-ops has no reference agree with ggml's CPU backend.
    opaque,
    /// Nodes ran where the watcher could judge them.
    seen
  };
  enum class Result { pass, fail, inconclusive, not_judged };

  Kind kind = Kind::copy;
  Result result = Result::pass;
  Location location{};
  Name node{};
  Name op{};
  double nmse = 0;
  /// The nodes that have this for their only verdict, and whether they have never run before.
  int64_t nodes = 0;
  bool is_new = false;
  std::string reason{};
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
    return std::as_bytes(std::span(bytes_));
  }

 private:
  void append(auto items) {
    bytes_.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
  }

  std::string bytes_;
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
void transfer_check(auto& stream, auto& check) {
  stream(check.kind);
  stream(check.result);
  stream(check.location);
  stream(check.node);
  stream(check.op);
  stream(check.nmse);
  stream(check.nodes);
  stream(check.is_new);
  stream.list(check.reason);
}

void transfer_window(auto& stream, auto& window) {
  stream(window.location);
  stream(window.portion);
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
