#pragma once

#include "backends/ggml/watch/graph_run.hpp"

namespace test_ops::watch {

/// Finds a result that changes between its node and a reader, through a stray write or memory that
/// was handed out twice. The reader is right for what it gets, so no reference shows that.
class IntactCheck {
 public:
  IntactCheck(const GraphRun& run, const Split& split) : run_(run), split_(split) {}

  /// Around the run of each group, with the device idle.
  void before(const Group& group);
  void after(const Group& group);

 private:
  const GraphRun& run_;
  const Split& split_;
  std::unordered_map<const Tensor*, size_t> digests_;
};

}  // namespace test_ops::watch
