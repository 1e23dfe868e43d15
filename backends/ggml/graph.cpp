#include "backends/ggml/graph.hpp"

#include <algorithm>

#include "backends/ggml/backward.hpp"
#include "backends/ggml/nodes/composed.hpp"
#include "ops/graph/gradient.hpp"

namespace test_ops::ggml {
namespace {

/// Each node is a root, so that ggml keeps their order. No later one gets an output's memory.
void keep_as_written(const Graph& graph, TensorTable& table) {
  std::vector<Tensor*>& roots = table.tensors().roots = table.tensors().nodes;
  for (const View& output : graph.outputs) {
    if (output.layout == graph.storages[output.storage].layout) {
      table.mark_output(table.storage_tensor(output.storage));
    } else {
      // The allocator never frees a tensor that has a view which nothing reads.
      roots.push_back(table.add_idle_view(output));
    }
  }
}

}  // namespace

size_t SampleTensors::storage_of(const Tensor* tensor) const {
  return std::ranges::find(storages, tensor->view_src != nullptr ? tensor->view_src : tensor) -
         storages.begin();
}

size_t most_tensors(const Graph& graph) {
  if (graph.staging) return most_tensors(graph.on_device());
  size_t count = graph.storages.size();
  for (const Node& node : graph.nodes)
    count += node.inputs.size() + node.parts.size() + (is_composed(node) ? 16 : 2);
  if (graph.as_written) count += 2 * graph.outputs.size();
  if (graph.earlier) count = std::max(count, most_tensors(*graph.earlier));
  // A node of the forward pass has up to ten in the backward one.
  return has_gradients(graph) ? 4 * count : count;
}

size_t context_bytes(const Library& library, const Graph& graph) {
  const size_t tensors = most_tensors(graph);
  return tensors * library.tensor_overhead() +
         (has_gradients(graph) ? library.graph_overhead_custom(tensors, true) : 0);
}

SampleTensors build_tensors(const Library& library, Context* context, const Graph& graph,
                            Transcript* transcript) {
  TensorTable table(library, context, graph, transcript);
  return build_tensors(table);
}

SampleTensors build_tensors(TensorTable& table) {
  const Graph& graph = table.graph();
  // An input that no node reads still has its memory.
  for (const auto& view : graph.inputs) {
    if (view) table.storage_tensor(view->storage);
  }
  if (has_gradients(graph)) {
    add_both_passes(graph, table);
  } else {
    for (const Node& node : graph.nodes) table.add(node);
  }
  SampleTensors& tensors = table.tensors();
  for (const View& view : graph.outputs) tensors.outputs.push_back(table.tensor_of(view));
  // A backend may leave out what only its fused nodes read, unless it is marked. The mark on a
  // view would spread to all of its storage, and forbid the fusion of a router.
  for (Tensor* output : tensors.outputs) {
    if (output->view_src == nullptr) table.mark_output(output);
  }
  tensors.roots = tensors.outputs;
  if (graph.as_written) keep_as_written(graph, table);
  return std::move(tensors);
}

bool is_left_to_allocator(const Graph& graph, size_t storage) {
  if (!graph.reuses_memory) return false;
  const Storage& own = graph.storages[storage];
  return !graph.holds_input(storage) ||
         (!own.constant && !own.outlives_graph && !graph.holds_output(storage) &&
          std::ranges::any_of(graph.nodes, [&](const Node& node) { return node.reads(storage); }));
}

}  // namespace test_ops::ggml
