#pragma once

#include "backends/ggml/watch/graph_run.hpp"

namespace test_ops::watch {

/// Finds where a backend's optimizer has moved a node across a write to memory that it uses. Each
/// node is then right for the inputs that it gets, and those are wrong.
class OrderCheck {
 public:
  OrderCheck(const GraphRun& run, const Split& split);

  /// Around the run of each group, with the device idle.
  void before(const Group& group);
  void after(const Group& group);

 private:
  struct Hazard {
    const Tensor* moved;
    /// What that node reads or writes, in the writer's memory.
    const Tensor* used;
    bool was_earlier;
    std::vector<std::byte> before{};
  };

  const GraphRun& run_;
  const Split& split_;
  /// By the writer.
  std::multimap<const Tensor*, Hazard> hazards_;
};

}  // namespace test_ops::watch
