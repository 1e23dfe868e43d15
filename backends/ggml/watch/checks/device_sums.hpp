#pragma once

#include "backends/ggml/watch/graph_run.hpp"

namespace test_ops::watch {

/// A tensor-parallel device runs a stretch of the graph on each of its members, and then gives each
/// the sum of their last nodes. This judges those sums.
class DeviceSums {
 public:
  DeviceSums(const GraphRun& run, size_t members) : run_(run), members_(members) {}

  /// Around each graph that a member runs.
  void before(ggml::Queue* member, const Split& split);
  void after(ggml::Queue* member, const Split& split);

 private:
  struct Term {
    const Tensor* node;
    std::vector<float> values;
  };

  bool judges(const Split& split) const;
  void add_terms();

  const GraphRun& run_;
  size_t members_;
  std::map<ggml::Queue*, Term> terms_;
  /// The nodes that must hold the last sum, and have not been read yet.
  std::map<ggml::Queue*, const Tensor*> holders_;
  std::vector<double> sum_;
  std::vector<double> sum_of_sizes_;
};

}  // namespace test_ops::watch
