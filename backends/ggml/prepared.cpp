#include "backends/ggml/prepared.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "backends/ggml/graph.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops::ggml {
namespace {

class PreparedGraph final : public Prepared {
 public:
  PreparedGraph(const Target& target, const Arena& arena)
      : target_(target),
        ggml_(*target.library),
        arena_(arena),
        tensors_per_slot_(most_tensors(arena.graph)),
        context_(ggml_.new_context(arena.slots * context_bytes(ggml_, arena.graph) +
                                   ggml_.tensor_overhead())) {
    Buffer* memory = buffers_.emplace_back(arena_buffer()).get();
    // The tensors are placed over this one, and are not views of it: backends treat views apart.
    const int64_t bytes = arena.bytes();
    whole_ = ggml_.new_tensor(context_.get(), type_i8, 1, &bytes);
    place(memory, whole_, target.shift);
    for (int64_t slot = 0; slot < arena.slots; ++slot) {
      const SampleTensors tensors = build_tensors(ggml_, context_.get(), arena.graph);
      for (size_t storage = 0; storage < tensors.storages.size(); ++storage) {
        place_storage(memory, tensors.storages[storage], slot, storage);
      }
      for (Tensor* node : tensors.nodes) {
        if (node->view_src != nullptr) ggml_.backend_view_init(node);
      }
      for (size_t i = 0; i < tensors.outputs.size(); ++i)
        results_.push_back(
            {tensors.outputs[i], tensors.outputs[i]->data, slot, &arena.graph.outputs[i]});
      if (tensors.backward.empty()) continue;
      buffers_.emplace_back(
          ggml_.backend_alloc_ctx_tensors_from_buft(context_.get(), target_.buffers),
          ggml_.backend_buffer_free);
      if (!buffers_.back()) throw std::bad_alloc();
    }
  }

  ~PreparedGraph() override {
    if (uses_spare()) target_.spare_buffers->push_back(std::move(buffers_[0]));
    if (target_.recent_contexts != nullptr) target_.recent_contexts->keep(std::move(context_));
  }

  void upload(std::span<const std::byte> image) override {
    ggml_.backend_tensor_set(whole_, image.data(), 0, image.size());
    for (const Copied& copied : copied_) {
      if (copied.offset < image.size())
        ggml_.backend_tensor_set(copied.tensor, &image[copied.offset], copied.start, copied.bytes);
    }
    uploaded_ = image;
  }

  void run(int64_t slots, int64_t repeats) override {
    if (std::pair(slots, repeats) != graph_size_) build_graph(slots, repeats);
    if (target_.set_threads != nullptr)
      target_.set_threads(target_.stream, slots > 1 ? target_.batch_threads : target_.threads);
    const int status = ggml_.backend_graph_compute(target_.stream, graph_);
    if (status == status_alloc_failed) throw std::bad_alloc();
    if (status != status_success)
      throw ErrorStatus(fmt::format("ggml_backend_graph_compute returned {}", status));
  }

  void download(std::span<std::byte> image) override {
    ggml_.backend_tensor_get(whole_, image.data(), 0, image.size());
    for (const Copied& copied : copied_) {
      if (copied.offset >= image.size()) continue;
      if (copied.readable) {
        ggml_.backend_tensor_get(copied.tensor, &image[copied.offset], copied.start, copied.bytes);
      } else {
        std::memcpy(&image[copied.offset], &uploaded_[copied.offset], copied.bytes);
      }
    }
    // A backend that fuses nodes may point the last at the memory of the first.
    for (const auto& [tensor, data, slot, view] : results_) {
      if (tensor->data == data || slot * arena_.slot_bytes >= std::ssize(image)) continue;
      const std::string& name = arena_.graph.storages[view->storage].name;
      if (std::ranges::count(unguarded_, name) == 0) unguarded_.push_back(name);
      ggml_.backend_tensor_get(tensor, &image[arena_.offset(slot, view->storage) + view->offset], 0,
                               view->layout.extent());
    }
  }

  std::vector<std::string> unguarded() const override { return unguarded_; }

 private:
  /// A tensor that must be set, and perhaps read, by itself.
  struct Copied {
    Tensor* tensor;
    size_t offset;
    size_t bytes;
    bool readable;
    /// Within the tensor.
    size_t start = 0;
  };

  struct Result {
    Tensor* tensor;
    /// Where it was placed.
    void* data;
    int64_t slot;
    const View* view;
  };

  static constexpr int64_t spare_bytes = 16 << 20;

  int64_t buffer_bytes() const { return target_.shift + arena_.bytes(); }

  bool uses_spare() const {
    return target_.spare_buffers != nullptr && buffer_bytes() <= spare_bytes;
  }

  Library::BufferPointer arena_buffer() {
    if (!uses_spare() || target_.spare_buffers->empty()) {
      return ggml_.new_buffer(target_.buffers, uses_spare() ? spare_bytes : buffer_bytes(),
                              target_.usage);
    }
    Library::BufferPointer buffer = std::move(target_.spare_buffers->back());
    target_.spare_buffers->pop_back();
    ggml_.backend_buffer_set_usage(buffer.get(), target_.usage);
    return buffer;
  }

  void place(Buffer* buffer, Tensor* tensor, int64_t offset) {
    const int status = ggml_.backend_tensor_alloc(
        buffer, tensor, static_cast<char*>(ggml_.backend_buffer_get_base(buffer)) + offset);
    if (status != status_success) throw std::bad_alloc();
  }

  void place_apart(BufferType* type, Tensor* tensor, int usage) {
    const size_t bytes = ggml_.backend_buft_get_alloc_size(type, tensor);
    place(buffers_.emplace_back(ggml_.new_buffer(type, bytes, usage)).get(), tensor, 0);
  }

  /// As in llama.cpp, the rows that belong to no query are masked.
  void place_padded_mask(Tensor* tensor, const Layout& mask, size_t offset) {
    place_apart(target_.buffers, tensor, target_.usage);
    const std::vector<uint16_t> padding(tensor->nb[3] * tensor->ne[3] / sizeof(uint16_t),
                                        to_f16(-INFINITY));
    ggml_.backend_tensor_set(tensor, padding.data(), 0, padding.size() * sizeof(uint16_t));
    const auto bytes = static_cast<size_t>(mask.strides[3]);
    for (int64_t batch = 0; batch < mask.shape[3]; ++batch)
      copied_.push_back({tensor, offset + batch * bytes, bytes, true, batch * tensor->nb[3]});
  }

  void place_storage(Buffer* memory, Tensor* tensor, int64_t slot, size_t storage) {
    const Storage& described = arena_.graph.storages[storage];
    if (tensor->ne[1] > described.layout.shape[1])
      return place_padded_mask(tensor, described.layout, arena_.offset(slot, storage));
    const bool special = storage == 0 && target_.weight_buffers != nullptr;
    if (special) {
      place_apart(target_.weight_buffers, tensor, usage_weights);
    } else if (target_.separate_tensors) {
      place_apart(target_.buffers, tensor, target_.usage);
    } else {
      place(memory, tensor, target_.shift + arena_.offset(slot, storage));
      if (target_.keeps_bytes) return;
    }
    // A backend that we do not know may reorder quantized weights where they lie.
    const bool readable = !special && (target_.keeps_bytes || !described.layout.type.quantized() ||
                                       arena_.graph.holds_output(storage));
    copied_.push_back({tensor, static_cast<size_t>(arena_.offset(slot, storage)),
                       static_cast<size_t>(described.layout.extent()), readable});
    if (slot == 0 && !readable) unguarded_.push_back(described.name);
  }

  void build_graph(int64_t slots, int64_t repeats) {
    const size_t capacity = slots * repeats * tensors_per_slot_;
    graph_context_ = ggml_.new_context(ggml_.graph_overhead_custom(capacity, false));
    graph_ = ggml_.new_graph_custom(graph_context_.get(), capacity, false);
    for (const Result& result : results_) {
      if (result.slot < slots) ggml_.build_forward_expand(graph_, result.tensor);
    }
    const int nodes = ggml_.graph_n_nodes(graph_);
    for (int64_t i = nodes; i < nodes * repeats; ++i) {
      ggml_.graph_add_node(graph_, ggml_.graph_node(graph_, static_cast<int>(i % nodes)));
    }
    graph_size_ = {slots, repeats};
  }

  Target target_;
  const Library& ggml_;
  const Arena& arena_;
  size_t tensors_per_slot_;
  Library::ContextPointer context_;
  std::vector<Library::BufferPointer> buffers_;
  Tensor* whole_ = nullptr;
  std::vector<Copied> copied_;
  std::vector<std::string> unguarded_;
  std::vector<Result> results_;
  std::span<const std::byte> uploaded_;
  Library::ContextPointer graph_context_{nullptr, nullptr};
  ComputeGraph* graph_ = nullptr;
  std::pair<int64_t, int64_t> graph_size_;
};

/// Some backends reorder quantized weights once, and take it for granted that they are never set
/// again. So each upload gets new tensors in new buffers.
class PreparedAfresh final : public Prepared {
 public:
  PreparedAfresh(const Target& target, const Arena& arena) : target_(target), arena_(arena) {}

  void upload(std::span<const std::byte> image) override {
    graph_.emplace(target_, arena_);
    graph_->upload(image);
  }
  void run(int64_t slots, int64_t repeats) override { graph_->run(slots, repeats); }
  void download(std::span<std::byte> image) override { graph_->download(image); }
  std::vector<std::string> unguarded() const override {
    return graph_ ? graph_->unguarded() : std::vector<std::string>{};
  }

 private:
  Target target_;
  const Arena& arena_;
  std::optional<PreparedGraph> graph_;
};

}  // namespace

std::unique_ptr<Prepared> prepare_graph(const Target& target, const Arena& arena) {
  const bool quantized = std::ranges::any_of(
      arena.graph.storages, [](const Storage& one) { return one.layout.type.quantized(); });
  if (quantized && !target.keeps_bytes) return std::make_unique<PreparedAfresh>(target, arena);
  return std::make_unique<PreparedGraph>(target, arena);
}

}  // namespace test_ops::ggml
