#include "backends/ggml/running/placed_graph.hpp"

#include <algorithm>
#include <cmath>

#include "ops/tensor/half.hpp"

namespace test_ops::ggml {

PlacedGraph::PlacedGraph(const Target& target, const Arena& arena, const Graph& graph,
                         const Memory& memory)
    : target_(target),
      ggml_(*target.library),
      arena_(arena),
      graph_(graph.on_device()),
      memory_(memory),
      weight_buffers_(target.weight_buffers ? target.weight_buffers(graph_)
                                            : WeightBuffers(graph_.storages.size())) {
  ggml_.reset(memory.context);
  // The tensors are placed over this one, and are not views of it: backends treat views apart.
  const int64_t bytes = arena.bytes();
  whole_ = ggml_.new_tensor(memory.context, type_i8, 1, &bytes);
  place(memory.buffer, whole_, memory.offset);
  for (int64_t slot = 0; slot < arena.slots; ++slot) {
    const SampleTensors& tensors =
        slots_.emplace_back(build_tensors(ggml_, memory.context, graph_));
    for (size_t storage = 0; storage < tensors.storages.size(); ++storage) {
      if (is_allocated(storage)) continue;
      if (graph.is_staged(storage)) {
        stage(storage);
      } else {
        place_storage(slot, storage);
      }
    }
    for (Tensor* node : tensors.nodes) {
      if (node->view_src != nullptr && !graph.reuses_memory) ggml_.backend_view_init(node);
    }
    if (!tensors.inner.empty()) place_inner_tensors();
  }
  if (graph.reuses_memory) run_allocator();
  for (int64_t slot = 0; slot < arena.slots; ++slot) {
    const std::vector<Tensor*>& outputs = slots_[slot].outputs;
    for (size_t i = 0; i < outputs.size(); ++i)
      results_.push_back({outputs[i], outputs[i]->data, slot, &graph.outputs[i]});
  }
}

bool PlacedGraph::has_moved_a_result() const {
  return std::ranges::any_of(results_,
                             [](const Result& one) { return one.tensor->data != one.data; });
}

void PlacedGraph::upload_part(size_t offset, std::span<const std::byte> bytes) {
  ggml_.backend_tensor_set(whole_, bytes.data(), offset, bytes.size());
  for (Copied& copied : copied_) {
    const auto [at, own] = copied.within(offset, bytes);
    if (own.empty()) continue;
    if (copied.readable) {
      ggml_.backend_tensor_set(copied.tensor, own.data(), copied.start + at, own.size());
      continue;
    }
    copied.held.resize(copied.bytes);
    std::ranges::copy(own, &copied.held[at]);
    if ((copied.bytes_arrived += own.size()) % copied.bytes == 0)
      ggml_.backend_tensor_set(copied.tensor, copied.held.data(), copied.start, copied.bytes);
  }
}

void PlacedGraph::download_part(size_t offset, std::span<std::byte> bytes) {
  ggml_.backend_tensor_get(whole_, bytes.data(), offset, bytes.size());
  for (const Copied& copied : copied_) {
    const auto [at, own] = copied.within(offset, bytes);
    if (own.empty()) continue;
    if (copied.readable) {
      ggml_.backend_tensor_get(copied.tensor, own.data(), copied.start + at, own.size());
    } else {
      std::copy_n(&copied.held[at], own.size(), own.data());
    }
  }
}

void PlacedGraph::upload(std::span<const std::byte> image) {
  upload_part(0, image);
  for (const StagedStorage& staged : staged_) staged.upload(image);
}

void PlacedGraph::download(std::span<std::byte> image) {
  download_part(0, image);
  for (const StagedStorage& staged : staged_) staged.download(image);
  for (const auto& [tensor, data, slot, view] : results_) {
    if (tensor->data == data || slot * arena_.slot_bytes >= std::ssize(image)) continue;
    const std::string& name = graph_.storages[view->storage].name;
    if (std::ranges::count(unguarded_, name) == 0) unguarded_.push_back(name);
    ggml_.backend_tensor_get(tensor, &image[arena_.offset(slot, view->storage) + view->offset], 0,
                             view->layout.extent());
  }
}

void PlacedGraph::expand(ComputeGraph* graph, int64_t slots) const {
  for (const SampleTensors& tensors : std::span(slots_).first(slots)) {
    for (Tensor* root : tensors.roots) ggml_.build_forward_expand(graph, root);
  }
}

void PlacedGraph::place(Buffer* buffer, Tensor* tensor, int64_t offset) const {
  const int status = ggml_.backend_tensor_alloc(
      buffer, tensor, static_cast<char*>(ggml_.backend_buffer_get_base(buffer)) + offset);
  if (status != status_success) throw std::bad_alloc();
}

void PlacedGraph::place_apart(BufferType* type, Tensor* tensor, int usage) {
  const size_t bytes = ggml_.backend_buft_get_alloc_size(type, tensor);
  place(buffers_.emplace_back(ggml_.new_buffer(type, bytes, usage)).get(), tensor, 0);
}

/// As in llama.cpp, the rows that belong to no query are masked.
void PlacedGraph::place_padded_mask(Tensor* tensor, const Layout& mask, size_t offset) {
  place_apart(target_.buffers, tensor, target_.usage);
  const std::vector<uint16_t> padding(tensor->nb[3] * tensor->ne[3] / sizeof(uint16_t),
                                      to_f16(-INFINITY));
  ggml_.backend_tensor_set(tensor, padding.data(), 0, padding.size() * sizeof(uint16_t));
  const auto bytes = static_cast<size_t>(mask.strides[3]);
  for (int64_t batch = 0; batch < mask.shape[3]; ++batch)
    copied_.push_back({tensor, offset + batch * bytes, bytes, true, batch * tensor->nb[3]});
}

void PlacedGraph::place_storage(int64_t slot, size_t storage) {
  Tensor* tensor = slots_[slot].storages[storage];
  const Storage& described = graph_.storages[storage];
  if (is_padded(tensor, storage))
    return place_padded_mask(tensor, described.layout, arena_.offset(slot, storage));
  BufferType* special = weight_buffers_[storage];
  if (special != nullptr) {
    place_apart(special, tensor, usage_weights);
  } else if (target_.separate_tensors) {
    place_apart(target_.buffers, tensor, target_.usage);
  } else {
    place(memory_.buffer, tensor, memory_.offset + arena_.offset(slot, storage));
    if (target_.keeps_bytes) return;
  }
  // A backend that we do not know may reorder quantized weights where they lie.
  const bool readable =
      special == nullptr &&
      (target_.keeps_bytes || !described.layout.type.quantized() || graph_.holds_output(storage));
  copy_by_itself(slot, storage, readable);
  if (slot == 0 && !readable) unguarded_.push_back(described.name);
}

void PlacedGraph::stage(size_t storage) {
  std::vector<Staging::Piece> pieces = arena_.graph.staging->pieces_of(storage);
  const int64_t offset =
      pieces.empty() ? 0 : arena_.offsets[pieces[0].returns_to.value_or(storage)];
  if (!pieces.empty()) unguarded_.push_back(graph_.storages[storage].name);
  staged_.emplace_back(target_, slots_[0].storages[storage], std::move(pieces), offset);
}

void PlacedGraph::place_inner_tensors() {
  buffers_.emplace_back(ggml_.backend_alloc_ctx_tensors_from_buft(memory_.context, target_.buffers),
                        ggml_.backend_buffer_free);
  if (!buffers_.back()) throw std::bad_alloc();
}

bool PlacedGraph::is_padded(const Tensor* tensor, size_t storage) const {
  return tensor->ne[1] > graph_.storages[storage].layout.shape[1];
}

bool PlacedGraph::is_allocated(size_t storage) const {
  return is_left_to_allocator(graph_, storage) && !is_padded(slots_[0].storages[storage], storage);
}

void PlacedGraph::run_allocator() {
  // Inputs share memory with later results, whose poison must not be set over them.
  for (const bool inputs : {false, true}) {
    for (size_t storage = 0; storage < arena_.graph.storages.size(); ++storage) {
      if (!is_allocated(storage) || graph_.holds_input(storage) != inputs) continue;
      if (inputs || graph_.holds_output(storage))
        unguarded_.push_back(graph_.storages[storage].name);
      for (int64_t slot = 0; slot < arena_.slots; ++slot) {
        if (inputs) ggml_.set_input(slots_[slot].storages[storage]);
        copy_by_itself(slot, storage, graph_.holds_output(storage));
      }
    }
  }
  const size_t capacity = arena_.slots * most_tensors(graph_);
  const auto context = ggml_.new_context(ggml_.graph_overhead_custom(capacity, false));
  ComputeGraph* graph = ggml_.new_graph_custom(context.get(), capacity, false);
  expand(graph, arena_.slots);
  if (!ggml_.gallocr_alloc_graph(memory_.allocator, graph)) throw std::bad_alloc();
  if (target_.keeps_bytes && ggml_.backend_buft_is_host(target_.buffers)) move_between_margins();
}

/// The allocator's own buffer lies unprotected in the heap, so only its layout is kept.
void PlacedGraph::move_between_margins() {
  Buffer* original = nullptr;
  for (size_t storage = 0; storage < graph_.storages.size() && original == nullptr; ++storage) {
    if (is_allocated(storage)) original = slots_[0].storages[storage]->buffer;
  }
  if (original == nullptr) return;
  const auto bytes = static_cast<int64_t>(ggml_.gallocr_get_buffer_size(memory_.allocator, 0));
  allocated_ = target_.arena_buffers->take(bytes, usage_compute);
  const auto* from = static_cast<char*>(ggml_.backend_buffer_get_base(original));
  char* to = static_cast<char*>(ggml_.backend_buffer_get_base(allocated_->get())) +
             allocated_->offset_for(bytes, 0);
  for (Tensor* tensor = ggml_.get_first_tensor(memory_.context); tensor != nullptr;
       tensor = ggml_.get_next_tensor(memory_.context, tensor)) {
    if (tensor->buffer != original) continue;
    tensor->buffer = allocated_->get();
    tensor->data = to + (static_cast<char*>(tensor->data) - from);
  }
}

void PlacedGraph::copy_by_itself(int64_t slot, size_t storage, bool readable) {
  copied_.push_back({slots_[slot].storages[storage],
                     static_cast<size_t>(arena_.offset(slot, storage)),
                     static_cast<size_t>(graph_.storages[storage].layout.extent()), readable});
}

}  // namespace test_ops::ggml
