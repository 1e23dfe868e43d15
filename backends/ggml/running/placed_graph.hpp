#pragma once

#include "backends/arena.hpp"
#include "backends/ggml/graph.hpp"
#include "backends/ggml/running/staged_storage.hpp"
#include "backends/ggml/running/target.hpp"

namespace test_ops::ggml {

/// What stays at its address when one graph follows another.
struct Memory {
  Context* context;
  /// Holds the arena.
  Buffer* buffer;
  /// Where the arena starts in it.
  int64_t offset;
  /// Null unless the graph reuses memory.
  Allocator* allocator;
};

/// The tensors of each slot of an arena, at their addresses on the device.
class PlacedGraph {
 public:
  /// `graph` is the arena's, or its earlier one. It empties the context first.
  PlacedGraph(const Target& target, const Arena& arena, const Graph& graph, const Memory& memory);

  void upload(std::span<const std::byte> image);
  void download(std::span<std::byte> image);
  // `offset` is within the arena. Each of its bytes is uploaded once before a run, in any order.
  void upload_part(size_t offset, std::span<const std::byte> bytes);
  void download_part(size_t offset, std::span<std::byte> bytes);
  /// A backend that fuses nodes may point the last at the memory of the first.
  bool has_moved_a_result() const;
  /// Adds the nodes of the first slots.
  void expand(ComputeGraph* graph, int64_t slots) const;
  const SampleTensors& first_slot() const { return slots_[0]; }
  const std::vector<std::string>& unguarded() const { return unguarded_; }

 private:
  /// A tensor that must be set, and perhaps read, by itself.
  struct Copied {
    Tensor* tensor;
    size_t offset;
    size_t bytes;
    bool readable;
    /// Within the tensor.
    size_t start = 0;
    /// If it is not readable: its bytes, since it can only be set whole.
    std::vector<std::byte> held{};
    size_t bytes_arrived = 0;

    /// What of it lies in these bytes of the arena: an offset within the tensor, and those bytes.
    template <typename Byte>
    std::pair<size_t, std::span<Byte>> within(size_t first, std::span<Byte> part) const {
      const size_t begin = std::max(first, offset);
      const size_t end = std::min(first + part.size(), offset + bytes);
      if (begin >= end) return {};
      return {begin - offset, part.subspan(begin - first, end - begin)};
    }
  };

  struct Result {
    Tensor* tensor;
    /// Where it was placed.
    void* data;
    int64_t slot;
    const View* view;
  };

  void place(Buffer* buffer, Tensor* tensor, int64_t offset) const;
  void place_apart(BufferType* type, Tensor* tensor, int usage);
  void place_padded_mask(Tensor* tensor, const Layout& mask, size_t offset);
  void place_storage(int64_t slot, size_t storage);
  void stage(size_t storage);
  void place_inner_tensors();
  bool is_padded(const Tensor* tensor, size_t storage) const;
  bool is_allocated(size_t storage) const;
  void run_allocator();
  void move_between_margins();
  void copy_by_itself(int64_t slot, size_t storage, bool readable);

  const Target& target_;
  const Library& ggml_;
  const Arena& arena_;
  /// As the device runs it.
  const Graph& graph_;
  Memory memory_;
  WeightBuffers weight_buffers_;
  std::vector<Library::BufferPointer> buffers_;
  ArenaBuffers::Loan allocated_;
  Tensor* whole_ = nullptr;
  std::vector<SampleTensors> slots_;
  std::vector<Copied> copied_;
  std::vector<StagedStorage> staged_;
  std::vector<std::string> unguarded_;
  std::vector<Result> results_;
};

}  // namespace test_ops::ggml
