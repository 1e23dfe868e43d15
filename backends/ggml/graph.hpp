#pragma once

#include <stdexcept>

#include "backends/ggml/library/library.hpp"
#include "backends/ggml/reproducer/transcript.hpp"
#include "ops/graph/graph.hpp"

namespace test_ops::ggml {

/// This version of ggml cannot express a graph. Its constructors abort on what they do not take,
/// before a backend can be asked, so that is found out here.
struct Inexpressible : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class TensorTable;

/// One sample's tensors, not yet placed in memory.
struct SampleTensors {
  /// One for each storage. A mask that must be padded has more rows than its storage.
  std::vector<Tensor*> storages;
  /// The views and ops, each after its sources.
  std::vector<Tensor*> nodes;
  std::vector<Tensor*> outputs;
  /// Those from which ggml's graph is expanded, in this order.
  std::vector<Tensor*> roots;
  /// Those that ggml adds, for a backward pass or within a constructor. They have no storage, and
  /// need memory of their own.
  std::vector<Tensor*> inner{};

  /// The storage that a tensor lies in; their count for an inner one.
  size_t storage_of(const Tensor* tensor) const;
};

/// Upper bounds on the tensors that `build_tensors` makes, and on what it takes of a context.
size_t most_tensors(const Graph& graph);
size_t context_bytes(const Library& library, const Graph& graph);

/// Throws Inexpressible, ConstructorChanged, and KernelFailure for a constructor whose result has a
/// wrong type or shape.
SampleTensors build_tensors(const Library& library, Context* context, const Graph& graph,
                            Transcript* transcript = nullptr);
/// The same, from a table that may already have some of them.
SampleTensors build_tensors(TensorTable& table);

/// As in llama.cpp, weights and caches are not.
bool is_left_to_allocator(const Graph& graph, size_t storage);

}  // namespace test_ops::ggml
