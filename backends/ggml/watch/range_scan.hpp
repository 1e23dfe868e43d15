#pragma once

#include "backends/ggml/watch/graph_run.hpp"

namespace test_ops::watch {

/// Looks through the results of a split for NaNs, infinities and large values.
class RangeScan {
 public:
  explicit RangeScan(const GraphRun& run) : run_(run) {}

  /// Just after the group has run. Returns the row and the lane of a value that makes it worth
  /// judging.
  std::optional<std::pair<int64_t, int64_t>> unusual_in(const Group& group,
                                                        const TensorBytes& bytes);
  /// For a split that ran whole, and may still be running.
  void scan_outputs(const Split& split) const;

  /// Those that are above the earlier ones of their nodes.
  const std::vector<Peak>& risen() const { return risen_; }

 private:
  std::optional<std::pair<int64_t, int64_t>> first_non_finite(const Group& group,
                                                              const TensorBytes& bytes);

  const GraphRun& run_;
  std::vector<Peak> risen_;
  std::unordered_map<const Tensor*, int64_t> outlier_rows_;
};

}  // namespace test_ops::watch
