// Whether a device holds the bytes that it was given.
#pragma once

#include "backends/ggml/watch/graph_run.hpp"

namespace test_ops::watch {

/// The copies that the scheduler makes in one run of a graph.
class Copies {
 public:
  /// Before any node has run.
  explicit Copies(const GraphRun& run);

  /// Keeps the sources that this split has finished, since their memory is soon used again.
  void after(const Split& split);
  /// Judges those that this group is the first to read. The device must be idle.
  void before(const Group& group, const Split& split);

 private:
  struct Copy {
    const Tensor* source;
    /// How many nodes must have run before the source has its value.
    size_t ready;
    std::optional<std::vector<std::byte>> expected{};
  };

  void keep_sources(size_t done, const Split* split);
  void judge(const Tensor* copy, const Copy& entry, const Tensor* reader, const Split& split) const;

  const GraphRun& run_;
  std::map<const Tensor*, Copy> pending_;
};

/// Reads back what was just written to a tensor that `can_be_rewritten`.
Check check_upload(const Tensor* tensor, std::span<const std::byte> bytes, size_t offset);

}  // namespace test_ops::watch
