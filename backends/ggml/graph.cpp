#include "backends/ggml/graph.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "backends/backend.hpp"
#include "backends/ggml/backward.hpp"
#include "backends/ggml/nodes/nodes.hpp"
#include "ops/attention/flash_attn_ext.hpp"
#include "ops/graph/gradient.hpp"

namespace test_ops::ggml {
namespace {

/// The queries that older versions round a mask up to.
constexpr int64_t mask_tile = 64;

/// The dimensions, from the innermost in memory on.
Shape memory_order(const Layout& layout) {
  Shape order{0, 1, 2, 3};
  std::ranges::stable_sort(order, {}, [&](int64_t axis) {
    return std::pair(layout.strides[axis], layout.shape[axis] > 1);
  });
  return order;
}

class GraphBuilder {
 public:
  GraphBuilder(const Library& library, Context* context, const Graph& graph, Transcript* transcript)
      : ggml_(library), context_(context), graph_(graph), transcript_(transcript) {
    tensors_.storages.resize(graph.storages.size());
  }

  SampleTensors build() {
    // An input that no node reads still has its place.
    for (const auto& view : graph_.inputs) {
      if (view) storage_tensor(view->storage);
    }
    if (has_gradients(graph_)) mark_trained(graph_.nodes.back());
    for (const Node& node : graph_.nodes)
      node.op == gradient_node ? add_gradients(node) : add(node);
    for (const View& view : graph_.outputs) tensors_.outputs.push_back(tensor_of(view));
    // A backend may leave out what only its fused nodes read, unless it is marked. The mark on a
    // view would spread to all of its storage, and forbid the fusion of a router.
    for (Tensor* output : tensors_.outputs) {
      if (output->view_src == nullptr) set_output(output);
    }
    tensors_.roots = graph_.as_written ? tensors_.nodes : tensors_.outputs;
    if (graph_.as_written)
      std::ranges::for_each(graph_.outputs, [&](const View& view) { keep(view); });
    return std::move(tensors_);
  }

 private:
  void set_output(Tensor* tensor) const {
    call_and_note(transcript_, "set_output", ggml_.set_output, tensor);
  }

  template <typename... Numbers>
  Tensor* view_of(Tensor* whole, Numbers... numbers) const {
    return call_and_note(transcript_, "view_4d", ggml_.view_4d, context_, whole, numbers...);
  }

  Tensor* named(Tensor* tensor, size_t storage, const char* suffix = "") const {
    if (transcript_ != nullptr) transcript_->name(tensor, graph_.storages[storage].name + suffix);
    return tensor;
  }

  /// Stops the allocator from giving an output's memory to a later node.
  void keep(const View& output) {
    if (output.layout == graph_.storages[output.storage].layout)
      return set_output(storage_tensor(output.storage));
    // The allocator never frees a tensor that has a view which nothing reads.
    Tensor* unread = view_of(tensor_of(output), 1, 1, 1, 1, 0, 0, 0, 0);
    tensors_.roots.push_back(tensors_.nodes.emplace_back(unread));
  }

  const Library::KnownType* known_type(const Type& type) const {
    const Library::KnownType* known = ggml_.find(type);
    if (known == nullptr) throw Inexpressible("this ggml has no " + type.name);
    return known;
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
    return tensor =
               named(call_and_note(transcript_, "new_tensor", ggml_.new_tensor, context_,
                                   known_type(layout.type), 4, std::span<const int64_t>(shape)),
                     storage);
  }

  /// Fusions look for nodes that share a tensor, so equal views get the same one.
  Tensor* tensor_of(const View& view) {
    const auto latest = std::ranges::find(made_.rbegin(), made_.rend(), view, &Made::first);
    if (latest != made_.rend()) return latest->second;
    Tensor* whole = storage_tensor(view.storage);
    if (view.layout == graph_.storages[view.storage].layout) return whole;
    // The gradient of a view knows no first stride, and that of a permutation does.
    if (const Shape order = memory_order(view.layout);
        has_gradients(graph_) && order != Shape{0, 1, 2, 3})
      return note(view, permutation_of(view, order));
    const Shape& ne = view.layout.shape;
    const Shape& nb = view.layout.strides;
    Tensor* tensor = view_of(whole, ne[0], ne[1], ne[2], ne[3], nb[1], nb[2], nb[3], view.offset);
    if (std::exchange(tensor->nb[0], nb[0]) != static_cast<size_t>(nb[0]) && transcript_ != nullptr)
      transcript_->add_first_stride(tensor);
    return note(view, named(tensor, view.storage, "_view"));
  }

  Tensor* permutation_of(const View& view, const Shape& order) {
    View in_order = view;
    for (size_t i = 0; i < order.size(); ++i) {
      in_order.layout.shape[i] = view.layout.shape[order[i]];
      in_order.layout.strides[i] = view.layout.strides[order[i]];
    }
    return call_and_note(transcript_, "permute", ggml_.permute, context_, tensor_of(in_order),
                         static_cast<int>(order[0]), static_cast<int>(order[1]),
                         static_cast<int>(order[2]), static_cast<int>(order[3]));
  }

  Tensor* note(const View& view, Tensor* tensor) {
    made_.emplace_back(view, tensor);
    return tensors_.nodes.emplace_back(tensor);
  }

  NodeSite site_of(const Node& node) {
    NodeSite site{ggml_,
                  context_,
                  node,
                  {},
                  known_type(node.output.layout.type),
                  [this](const View& view) { return tensor_of(view); },
                  transcript_};
    for (const auto& view : node.inputs) site.inputs.push_back(view ? tensor_of(*view) : nullptr);
    return site;
  }

  void mark_trained(const Node& gradient) {
    check_backward_pass(graph_);
    const NodeSite site{ggml_, context_, gradient, {}, nullptr, {}, transcript_};
    for (const auto& view : std::span(gradient.inputs).subspan(2))
      site.call<void>("set_param", storage_tensor(view.value().storage));
  }

  void add_gradients(const Node& node) {
    const NodeSite site = site_of(node);
    // The loss is the last tensor so far.
    const std::vector<Tensor*> gradients = build_gradients(site, most_tensors(graph_));
    for (Tensor* made = site.inputs[0]; (made = ggml_.get_next_tensor(context_, made)) != nullptr;)
      tensors_.backward.push_back(made);
    for (size_t i = 0; i < gradients.size(); ++i)
      note(node.parts[i], site.call("cpy", context_, gradients[i], tensor_of(node.parts[i])));
  }

  void add(const Node& node) {
    NodeSite site = site_of(node);
    std::string constructor;
    site.constructor = &constructor;
    const auto builder = node_builders().find(node.op);
    if (builder == node_builders().end())
      throw Inexpressible("backends/ggml/nodes/ has no constructor for " + std::string(node.op));
    Tensor* result = note(node.output, builder->second(site));
    const Layout& wanted = node.output.layout;
    if (!std::ranges::equal(result->ne, wanted.shape) || result->type != site.output_type->id) {
      throw KernelFailure(fmt::format("{} returns a tensor of {}[{}], where {}[{}] is right",
                                      constructor, ggml_.get_type_traits(result->type)->type_name,
                                      fmt::join(result->ne, ","), wanted.type.name,
                                      fmt::join(wanted.shape, ",")));
    }
    Tensor*& storage = tensors_.storages[node.output.storage];
    if (storage == nullptr) storage = named(result, node.output.storage);
  }

  using Made = std::pair<View, Tensor*>;

  const Library& ggml_;
  Context* context_;
  const Graph& graph_;
  Transcript* transcript_;
  SampleTensors tensors_;
  std::vector<Made> made_;
};

}  // namespace

size_t most_tensors(const Graph& graph) {
  size_t count = graph.storages.size();
  for (const Node& node : graph.nodes) count += node.inputs.size() + node.parts.size() + 2;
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
  return GraphBuilder(library, context, graph, transcript).build();
}

bool is_left_to_allocator(const Graph& graph, size_t storage) {
  if (!graph.reuses_memory) return false;
  return !graph.holds_input(storage) ||
         (!graph.storages[storage].constant && !graph.holds_output(storage) &&
          std::ranges::any_of(graph.nodes, [&](const Node& node) { return node.reads(storage); }));
}

}  // namespace test_ops::ggml
