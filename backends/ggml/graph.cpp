#include "backends/ggml/graph.hpp"

#include <algorithm>

#include "backends/ggml/nodes.hpp"
#include "ops/attention/flash_attn_ext.hpp"

namespace test_ops::ggml {
namespace {

/// The queries that older versions round a mask up to.
constexpr int64_t mask_tile = 64;

class GraphBuilder {
 public:
  GraphBuilder(const Library& library, Context* context, const Graph& graph)
      : ggml_(library), context_(context), graph_(graph) {
    tensors_.storages.resize(graph.storages.size());
  }

  SampleTensors build() {
    // An input that no node reads still has its place.
    for (const auto& view : graph_.inputs) {
      if (view) storage_tensor(view->storage);
    }
    for (const Node& node : graph_.nodes) add(node);
    for (const View& view : graph_.outputs) tensors_.outputs.push_back(tensor_of(view));
    // A backend may leave out what only its fused nodes read, unless it is marked.
    for (Tensor* output : tensors_.outputs) ggml_.set_output(output);
    return std::move(tensors_);
  }

 private:
  int type_number(const Type& type) const {
    const Library::KnownType* known = ggml_.find(type);
    if (known == nullptr) throw Inexpressible("this ggml has no " + type.name);
    return known->id;
  }

  bool is_attention_mask(size_t storage) const {
    return std::ranges::any_of(graph_.nodes, [&](const Node& node) {
      if (node.op != FlashAttnExt::name) return false;
      const auto& mask = node.inputs[FlashAttnExt::mask_values];
      return mask && mask->storage == storage;
    });
  }

  Tensor* storage_tensor(size_t storage) {
    Tensor*& tensor = tensors_.storages[storage];
    if (tensor != nullptr) return tensor;
    const Layout& layout = graph_.storages[storage].layout;
    Shape shape = layout.shape;
    if (ggml_.pads_masks() && is_attention_mask(storage))
      shape[1] = (shape[1] + mask_tile - 1) / mask_tile * mask_tile;
    return tensor = ggml_.new_tensor(context_, type_number(layout.type), 4, shape.data());
  }

  /// Fusions look for nodes that share a tensor, so equal views get the same one.
  Tensor* tensor_of(const View& view) {
    const auto latest = std::ranges::find(made_.rbegin(), made_.rend(), view, &Made::first);
    if (latest != made_.rend()) return latest->second;
    Tensor* whole = storage_tensor(view.storage);
    if (view.layout == graph_.storages[view.storage].layout) return whole;
    const Shape& ne = view.layout.shape;
    const Shape& nb = view.layout.strides;
    Tensor* tensor = ggml_.view_4d(context_, whole, ne[0], ne[1], ne[2], ne[3], nb[1], nb[2], nb[3],
                                   view.offset);
    tensor->nb[0] = nb[0];
    return note(view, tensor);
  }

  Tensor* note(const View& view, Tensor* tensor) {
    made_.emplace_back(view, tensor);
    return tensors_.nodes.emplace_back(tensor);
  }

  void add(const Node& node) {
    NodeSite site{ggml_, context_, node, {}, type_number(node.output.layout.type), [&] {
                    return tensor_of(node.output);
                  }};
    for (const auto& view : node.inputs) site.inputs.push_back(view ? tensor_of(*view) : nullptr);
    Tensor* result = note(node.output, build_node(site));
    if (!std::ranges::equal(result->ne, node.output.layout.shape) ||
        result->type != site.output_type)
      throw Inexpressible("this ggml gives " + std::string(node.op) +
                          " a result of another type or shape");
    Tensor*& storage = tensors_.storages[node.output.storage];
    if (storage == nullptr) storage = result;
  }

  using Made = std::pair<View, Tensor*>;

  const Library& ggml_;
  Context* context_;
  const Graph& graph_;
  SampleTensors tensors_;
  std::vector<Made> made_;
};

}  // namespace

size_t most_tensors(const Graph& graph) {
  size_t count = graph.storages.size();
  for (const Node& node : graph.nodes) count += node.inputs.size() + 2;
  return count;
}

SampleTensors build_tensors(const Library& library, Context* context, const Graph& graph) {
  return GraphBuilder(library, context, graph).build();
}

}  // namespace test_ops::ggml
