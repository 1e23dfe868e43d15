#pragma once

#include "backends/ggml/watch/built_graph.hpp"
#include "backends/ggml/watch/process.hpp"
#include "backends/ggml/watch/split.hpp"

namespace test_ops::watch {

/// One run of a graph as the program sees it, in however many splits.
class GraphRun {
 public:
  /// Before any node has run. `built` is empty for a graph that no scheduler has changed.
  GraphRun(Process& owner, Nodes nodes, const BuiltGraph& built);

  Process& process;

  Nodes nodes() const { return nodes_; }
  const BuiltGraph& built() const { return built_; }
  uint64_t shape() const { return shape_; }
  /// Whether this run's copies and order are judged, and its splits are run whole too.
  bool is_checked() const { return is_checked_; }
  /// Whether the results of the last run held a NaN, whose source is not known.
  bool seeks_nan() const { return seeks_nan_; }

  /// Groups that are alike in all else differ by their order within the graph.
  Turn turn_of(const Group& group);
  void announce(int64_t nodes, int64_t new_nodes);

  Location locate(const Tensor* node, std::string_view device, std::string_view server) const;
  /// One that passes, until it is changed.
  Check check_of(Check::Kind kind, const Tensor* node, const Split& split) const;

  /// Where a split lies among the nodes; nothing if it is a graph of its own.
  std::optional<size_t> start_of(Nodes split) const;
  void note_seen(Nodes split);
  /// After the last split. Reports the nodes that none has brought.
  void end();

 private:
  Nodes nodes_;
  const BuiltGraph& built_;
  int64_t number_;
  Positions positions_;
  uint64_t shape_ = 0;
  bool is_checked_ = false;
  bool seeks_nan_ = false;
  bool is_announced_ = false;
  std::unordered_map<uint64_t, int> alike_;
  std::vector<bool> seen_;
};

}  // namespace test_ops::watch
