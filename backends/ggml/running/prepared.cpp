#include "backends/ggml/running/prepared.hpp"

#include <algorithm>
#include <utility>

#include "backends/ggml/running/placed_graph.hpp"
#include "backends/ggml/running/transfers.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops::ggml {
namespace {

class PreparedGraph final : public Prepared {
 public:
  PreparedGraph(const Target& target, const Arena& arena)
      : target_(target),
        ggml_(*target.library),
        arena_(arena),
        context_(ggml_.new_context(arena.slots * context_bytes(ggml_, arena.graph) +
                                   ggml_.tensor_overhead())),
        buffer_(arena_buffer()),
        allocator_(nullptr, ggml_.gallocr_free),
        // Some backends reorder quantized weights once, and take it for granted that they are never
        // set again. So each upload gets new tensors in new buffers.
        starts_afresh_(!target.keeps_bytes &&
                       std::ranges::any_of(arena.graph.storages, [](const Storage& one) {
                         return one.layout.type.quantized();
                       })) {
    if (arena.graph.reuses_memory) allocator_.reset(ggml_.gallocr_new(target_.buffers));
  }

  ~PreparedGraph() override {
    if (target_.recent_contexts != nullptr) target_.recent_contexts->keep(std::move(context_));
  }

  void upload(std::span<const std::byte> image) override {
    if (!placed_ || starts_afresh_ || arena_.graph.earlier) place(arena_.graph);
    placed_->upload(image);
  }

  void run_earlier(std::span<const std::byte> image) override {
    place(*arena_.graph.earlier);
    for (int round = 0; round < rounds_to_be_remembered; ++round) {
      placed_->upload(image);
      run(1, 1);
    }
  }

  void use_threads(int count) override { target_.set_threads(target_.queue->get(), count); }

  void run(int64_t slots, int64_t repeats) override {
    if (const auto& staging = arena_.graph.staging; staging && staging->transfer) {
      for (int64_t i = 0; i < repeats; ++i)
        run_transfer(ggml_, target_.queue->get(), *staging->transfer, arena_.graph,
                     placed_->first_slot());
      return;
    }
    if (std::pair(slots, repeats) != graph_size_) build_graph(slots, repeats);
    target_.queue->compute(graph_);
  }

  void download(std::span<std::byte> image) override { placed_->download(image); }

  void upload_part(int64_t offset, std::span<const std::byte> bytes) override {
    if (!placed_) place(arena_.graph);
    placed_->upload_part(offset, bytes);
  }

  void download_part(int64_t offset, std::span<std::byte> bytes) override {
    if (placed_->has_moved_a_result()) throw Declined(needs_whole_tensors);
    placed_->download_part(offset, bytes);
  }

  std::vector<std::string> unguarded() const override {
    return placed_ ? placed_->unguarded() : std::vector<std::string>{};
  }

 private:
  ArenaBuffers::Loan arena_buffer() const {
    return target_.arena_buffers->take(target_.shift + arena_.bytes(), target_.usage);
  }

  /// Its tensors get the addresses that those of the last graph had.
  void place(const Graph& graph) {
    if (placed_ && starts_afresh_) {
      placed_.reset();
      buffer_.reset();
      buffer_ = arena_buffer();
    }
    placed_.reset();
    const Memory memory{context_.get(), buffer_->get(),
                        buffer_->offset_for(arena_.bytes(), target_.shift), allocator_.get()};
    placed_ = std::make_unique<PlacedGraph>(target_, arena_, graph, memory);
    graph_size_ = {};
  }

  void build_graph(int64_t slots, int64_t repeats) {
    const size_t capacity = slots * repeats * most_tensors(arena_.graph) + AllThreadsNode::tensors;
    if (capacity != std::exchange(graph_capacity_, capacity))
      graph_context_ = ggml_.new_context(ggml_.graph_overhead_custom(capacity, false));
    ggml_.reset(graph_context_.get());
    graph_ = ggml_.new_graph_custom(graph_context_.get(), capacity, false);
    placed_->expand(graph_, slots);
    const int nodes = ggml_.graph_n_nodes(graph_);
    for (int64_t i = nodes; i < nodes * repeats; ++i) {
      ggml_.graph_add_node(graph_, ggml_.graph_node(graph_, static_cast<int>(i % nodes)));
    }
    if (target_.all_threads != nullptr)
      ggml_.build_forward_expand(graph_, target_.all_threads->get());
    graph_size_ = {slots, repeats};
  }

  Target target_;
  const Library& ggml_;
  const Arena& arena_;
  Library::ContextPointer context_;
  ArenaBuffers::Loan buffer_;
  std::unique_ptr<Allocator, void (*)(Allocator*)> allocator_;
  bool starts_afresh_;
  std::unique_ptr<PlacedGraph> placed_;
  Library::ContextPointer graph_context_{nullptr, nullptr};
  size_t graph_capacity_ = 0;
  ComputeGraph* graph_ = nullptr;
  std::pair<int64_t, int64_t> graph_size_;
};

}  // namespace

std::unique_ptr<Prepared> prepare_graph(const Target& target, const Arena& arena) {
  return std::make_unique<PreparedGraph>(target, arena);
}

}  // namespace test_ops::ggml
