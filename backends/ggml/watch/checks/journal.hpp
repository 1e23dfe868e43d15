#pragma once

#include <unordered_map>

#include "backends/ggml/watch/groups.hpp"
#include "backends/ggml/watch/windows/tensor_bytes.hpp"

namespace test_ops::watch {

/// The values of some tensors at one moment, in the order of the graph.
using Snapshot = std::vector<std::pair<const Tensor*, std::vector<std::byte>>>;

/// What a split overwrites, so that it can run again from the same state.
class Journal {
 public:
  /// Before any node has run.
  explicit Journal(Nodes nodes);

  /// Before each group's first run, in order.
  void note(const Group& group);
  /// Why the split cannot run again; empty if it can.
  const std::string& problem() const { return problem_; }

  void restore() const;
  /// All that outlasts the nodes before `end`, once those have run.
  Snapshot snapshot(size_t end) const;

 private:
  struct Entry {
    const Tensor* tensor;
    Ranges ranges;
    std::vector<std::byte> bytes;
  };

  void keep(const Tensor* tensor, const Ranges& ranges);
  bool writes_state(const Tensor* node) const;
  bool outlasts(const Tensor* node, size_t end) const;

  Nodes nodes_;
  std::vector<size_t> computing_;
  /// For each computing node, the index of the last that reads it; its own if none does.
  std::unordered_map<const Tensor*, size_t> last_reader_;
  std::unordered_map<const Tensor*, size_t> index_;
  /// For the nodes that write only a part of their result.
  std::unordered_map<const Tensor*, Ranges> written_;
  std::vector<Entry> entries_;
  std::string problem_;
};

}  // namespace test_ops::watch
