#pragma once

#include "backends/ggml/nodes/node_site.hpp"

namespace test_ops::ggml {

/// The ggml tensor of each storage, view and node of a graph. Each is made when it is first needed.
class TensorTable {
 public:
  TensorTable(const Library& library, Context* context, const Graph& graph, Transcript* transcript);

  Tensor* storage_tensor(size_t storage);
  /// Fusions look for nodes that share a tensor, so equal views get the same one.
  Tensor* tensor_of(const View& view);
  /// From now on this tensor stands for the view.
  Tensor* note(const View& view, Tensor* tensor);
  NodeSite site_of(const Node& node);
  /// Throws Inexpressible, ConstructorChanged, and KernelFailure if the result has a wrong type or
  /// shape.
  void add(const Node& node);
  void mark_output(Tensor* tensor) const;
  void mark_trained(size_t storage);
  /// A view of one element, which nothing reads.
  Tensor* add_idle_view(const View& view);

  /// From now on a permuted view is a PERMUTE of a view, as in llama.cpp, and not just its strides.
  void permute_by_nodes() { permutes_by_nodes_ = true; }

  const Graph& graph() const { return graph_; }
  SampleTensors& tensors() { return tensors_; }

 private:
  const Library::KnownType* known_type(const Type& type) const;
  bool is_attention_mask(size_t storage) const;
  Tensor* named(Tensor* tensor, size_t storage, const char* suffix = "") const;
  Tensor* compose(const NodeSite& site);
  Tensor* permutation_of(const View& view, const Shape& order);

  const Library& ggml_;
  Context* context_;
  const Graph& graph_;
  Transcript* transcript_;
  bool permutes_by_nodes_ = false;
  SampleTensors tensors_;
  std::vector<std::pair<View, Tensor*>> made_;
};

}  // namespace test_ops::ggml
