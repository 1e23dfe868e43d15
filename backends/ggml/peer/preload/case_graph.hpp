#pragma once

#include <map>
#include <set>
#include <vector>

#include "backends/ggml/import/seen_tensor.hpp"

namespace test_ops::ggml::peer {

/// The graph of the case that a program has just built, in the order in which ggml would run it.
class CaseGraph {
 public:
  /// `roots` are the tensors that the case has already added to its graph. Its result follows.
  CaseGraph(const Context* context, const std::vector<Tensor*>& roots);

  std::vector<Tensor*> tensors;
  std::vector<SeenTensor> seen;

 private:
  int add(Tensor* tensor);

  std::map<const Tensor*, int> indices_;
  std::set<const Tensor*> in_context_;
};

}  // namespace test_ops::ggml::peer
