// Graphs that a device runs in another form than the host judges. The host's copy stays small.
#pragma once

#include "ops/graph/graph.hpp"
#include "ops/movement/transfer.hpp"

namespace test_ops {

/// The first element that an offset of 32 bits with a sign cannot reach.
inline constexpr int64_t narrow_offset_end = int64_t{1} << 31;

struct Staging {
  /// Bytes of a storage on the host, and where they lie in one on the device.
  struct Piece {
    size_t storage;
    int64_t host_offset;
    int64_t device_offset;
    int64_t bytes;
    /// They lie end to end, and the last is read back.
    int64_t copies = 1;
    /// For a piece that is only read back: the host's storage, which it started from.
    std::optional<size_t> returns_to{};

    int64_t last_offset() const { return device_offset + (copies - 1) * bytes; }
  };

  /// It has the host's storages, and after them those that only the device has.
  Graph graph;
  std::vector<Piece> pieces{};
  /// The device has this many outputs for each that is judged.
  int64_t copies = 1;
  /// A bit for each storage of inputs that has those copies.
  unsigned repeated = 0;
  /// How often each sample runs.
  int rounds = 1;
  /// Whether another thread runs the graph meanwhile, on another instance of the backend.
  bool has_rival = false;
  std::optional<TransferCall> transfer{};

  std::vector<Piece> pieces_of(size_t storage) const;
  /// What the device's kernels read and write; the gaps of a far tensor are left alone.
  int64_t touched_bytes() const;
};

void add_rival(Graph& graph);
/// As in a model, the activations are results of earlier nodes, whose memory the allocator reuses.
void compute_activations(Graph& graph);

// These throw std::invalid_argument.

/// A kernel writes this input just before the op reads it.
void put_writer_before(Graph& graph, const View& input);
/// The slices of the tensor's outermost dimension lie so far apart that the last starts past this
/// element, and past 2^32 bytes.
void spread_past(Graph& graph, const View& view, int64_t element);
/// The op runs on copies of its tensors, so many that the last of this one starts past an element.
void repeat_past(Graph& graph, const View& view, int64_t element);
/// The same for so many copies of these storages, which are bits.
Staging with_copies(const Graph& graph, unsigned chosen, int64_t copies);

/// With room for what a backend takes for itself as it runs the graph.
int64_t device_memory_need(const Graph& graph);

/// The memory that a tensor of this size gets before it, if the device has room. An offset that has
/// turned negative then gives a wrong result, and does not cost a new worker.
int64_t margin_before(const Type& type, int64_t bytes);
/// Of all the graph's tensors on the device.
int64_t margin_bytes(const Graph& graph);

/// The last that is above 1; 0 for a single element.
size_t outermost_axis(const Shape& shape);

}  // namespace test_ops
