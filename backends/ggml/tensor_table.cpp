#include "backends/ggml/tensor_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "backends/backend.hpp"
#include "backends/ggml/nodes/composed.hpp"
#include "backends/ggml/nodes/forms.hpp"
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

}  // namespace

TensorTable::TensorTable(const Library& library, Context* context, const Graph& graph,
                         Transcript* transcript)
    : ggml_(library), context_(context), graph_(graph), transcript_(transcript) {
  tensors_.storages.resize(graph.storages.size());
  // The gradient of a view knows no first stride, and that of a permutation does.
  if (has_gradients(graph)) permute_by_nodes();
}

Tensor* TensorTable::named(Tensor* tensor, size_t storage, const char* suffix) const {
  if (transcript_ != nullptr) transcript_->name(tensor, graph_.storages[storage].name + suffix);
  return tensor;
}

const Library::KnownType* TensorTable::known_type(const Type& type) const {
  const Library::KnownType* known = ggml_.find(type);
  if (known == nullptr) throw Inexpressible("this ggml has no " + type.name);
  return known;
}

bool TensorTable::is_attention_mask(size_t storage) const {
  return std::ranges::any_of(graph_.nodes, [&](const Node& node) {
    if (!node.is(ops::flash_attn_ext)) return false;
    const auto& mask = node.inputs[FlashAttnExt::mask_values];
    return mask && mask->storage == storage;
  });
}

Tensor* TensorTable::storage_tensor(size_t storage) {
  Tensor*& tensor = tensors_.storages[storage];
  if (tensor != nullptr) return tensor;
  const Layout& layout = graph_.storages[storage].layout;
  Shape shape = layout.shape;
  if (ggml_.pads_masks() && is_attention_mask(storage))
    shape[1] = (shape[1] + mask_tile - 1) / mask_tile * mask_tile;
  return tensor = named(call_and_note(transcript_, "new_tensor", ggml_.new_tensor, context_,
                                      known_type(layout.type), 4, std::span<const int64_t>(shape)),
                        storage);
}

Tensor* TensorTable::tensor_of(const View& view) {
  const auto latest =
      std::ranges::find(made_.rbegin(), made_.rend(), view, &std::pair<View, Tensor*>::first);
  if (latest != made_.rend()) return latest->second;
  Tensor* whole = storage_tensor(view.storage);
  if (view.layout == graph_.storages[view.storage].layout) return whole;
  if (const Shape order = memory_order(view.layout);
      permutes_by_nodes_ && order != Shape{0, 1, 2, 3})
    return note(view, permutation_of(view, order));
  const Shape& ne = view.layout.shape;
  const Shape& nb = view.layout.strides;
  Tensor* tensor = call_and_note(transcript_, "view_4d", ggml_.view_4d, context_, whole, ne[0],
                                 ne[1], ne[2], ne[3], nb[1], nb[2], nb[3], view.offset);
  assign_and_note(transcript_, tensor, "nb[0]", tensor->nb[0], nb[0]);
  return note(view, named(tensor, view.storage, "_view"));
}

Tensor* TensorTable::permutation_of(const View& view, const Shape& order) {
  View in_order = view;
  for (size_t i = 0; i < order.size(); ++i) {
    in_order.layout.shape[i] = view.layout.shape[order[i]];
    in_order.layout.strides[i] = view.layout.strides[order[i]];
  }
  return call_and_note(transcript_, "permute", ggml_.permute, context_, tensor_of(in_order),
                       static_cast<int>(order[0]), static_cast<int>(order[1]),
                       static_cast<int>(order[2]), static_cast<int>(order[3]));
}

Tensor* TensorTable::note(const View& view, Tensor* tensor) {
  made_.emplace_back(view, tensor);
  return tensors_.nodes.emplace_back(tensor);
}

NodeSite TensorTable::site_of(const Node& node) {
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

void TensorTable::add(const Node& node) {
  NodeSite site = site_of(node);
  std::string constructor;
  site.constructor = &constructor;
  site.memory = tensors_.storages[node.output.storage];
  const Form* form = form_of(*node.op);
  if (form == nullptr)
    throw Inexpressible(fmt::format("backends/ggml/nodes/ has no form for {}", node.op->name));
  Tensor* result = note(node.output, is_composed(node) ? compose(site) : form->build(site));
  if (find_operator(node.op->name) != nullptr && !is_composed(node)) site.read_back(result);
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

Tensor* TensorTable::compose(const NodeSite& site) {
  refuse_if(graph_.as_written || graph_.reuses_memory,
            "via needs a case of its own, whose memory is not reused");
  Tensor* last = ggml_.get_first_tensor(context_);
  while (Tensor* next = ggml_.get_next_tensor(context_, last)) last = next;
  Tensor* result = build_composed(site);
  while ((last = ggml_.get_next_tensor(context_, last)) != result) tensors_.inner.push_back(last);
  return result;
}

void TensorTable::mark_output(Tensor* tensor) const {
  call_and_note(transcript_, "set_output", ggml_.set_output, tensor);
}

void TensorTable::mark_trained(size_t storage) {
  const NodeSite site{ggml_, context_, graph_.nodes.back(), {}, nullptr, {}, transcript_};
  site.call<void>("set_param", storage_tensor(storage));
}

Tensor* TensorTable::add_idle_view(const View& view) {
  return tensors_.nodes.emplace_back(call_and_note(transcript_, "view_4d", ggml_.view_4d, context_,
                                                   tensor_of(view), 1, 1, 1, 1, 0, 0, 0, 0));
}

}  // namespace test_ops::ggml
