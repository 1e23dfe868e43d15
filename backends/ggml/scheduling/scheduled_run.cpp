#include "backends/ggml/scheduling/scheduled_run.hpp"

#include <fmt/core.h>

#include <cmath>
#include <list>

#include "backends/ggml/running/prepared.hpp"
#include "backends/ggml/scheduling/scheduled_tensors.hpp"
#include "backends/ggml/tensor_table.hpp"

namespace test_ops::ggml {
namespace {

using Image = std::vector<std::byte>;

/// Other inputs that are as valid: each of finite f32 values that the scheduler moves is reversed.
Image with_other_inputs(Image image, const Arena& arena, const Schedule& schedule) {
  for (size_t storage = 0; storage < schedule.homes.size(); ++storage) {
    const Layout& layout = arena.graph.storages[storage].layout;
    if (schedule.homes[storage] || layout.type != Type{}) continue;
    const std::span values(reinterpret_cast<float*>(&image[arena.offsets[storage]]),
                           layout.elements());
    if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
      std::ranges::reverse(values);
  }
  return image;
}

void copy_view(const View& view, const std::byte* from, std::byte* to) {
  const Layout& layout = view.layout;
  for (int64_t row = 0; row < layout.rows(); ++row) {
    for (int64_t block = 0; block < layout.shape[0] / layout.type.block_size; ++block) {
      const int64_t offset = view.offset + layout.row_offset(row) + block * layout.strides[0];
      std::copy_n(from + offset, layout.type.block_bytes, to + offset);
    }
  }
}

/// One scheduler, with the graphs that it is given one after another.
class SchedulerSession {
 public:
  /// A graph that has been built and allocated.
  struct Pass {
    const Graph& graph;
    const Schedule& schedule;
    std::vector<Tensor*> residents;
    ScheduledTensors tensors{};
    ComputeGraph* nodes = nullptr;
    /// The bytes of each storage that holds an output.
    std::vector<Image> results{};
  };

  SchedulerSession(DeviceGroup& group, const Arena& arena, bool pipelined)
      : group_(group),
        ggml_(group.library()),
        arena_(arena),
        capacity_(most_scheduled_tensors(arena.graph)),
        scheduler_(nullptr, ggml_.backend_sched_free) {
    group.start_afresh();
    std::vector<Queue*> queues;
    for (const auto& member : group.members()) queues.push_back(member.queue.get());
    scheduler_.reset(ggml_.backend_sched_new(
        queues.data(), nullptr, static_cast<int>(queues.size()), 2 * capacity_, pipelined, false));
  }
  SchedulerSession(const SchedulerSession&) = delete;
  SchedulerSession& operator=(const SchedulerSession&) = delete;
  ~SchedulerSession() { wait(); }

  /// Gives it weights and caches of its own, with the values in the image.
  Pass& load(const Graph& graph, const Schedule& schedule, const Image& image) {
    Pass& pass =
        passes_.emplace_back(Pass{graph, schedule, std::vector<Tensor*>(graph.storages.size())});
    for (size_t device = 0; device < group_.members().size(); ++device)
      place_residents(pass, device);
    set(pass, image, [&](size_t storage) { return pass.residents[storage] != nullptr; });
    return pass;
  }

  void allocate(Pass& pass) {
    ggml_.backend_sched_reset(scheduler_.get());
    Context* context = new_context();
    pass.tensors = build_scheduled(ggml_, context, pass.graph, pass.schedule, pass.residents);
    pass.nodes = ggml_.new_graph_custom(context, capacity_, false);
    for (Tensor* root : pass.tensors.sample.roots) ggml_.build_forward_expand(pass.nodes, root);
    for (const auto& [tensor, device] : pass.tensors.pinned)
      ggml_.backend_sched_set_tensor_backend(scheduler_.get(), tensor, queue_of(device));
    if (!ggml_.backend_sched_alloc_graph(scheduler_.get(), pass.nodes)) throw std::bad_alloc();
  }

  /// Poisons what the graph computes, and sets its caches back. No graph may be running.
  void clear(const Pass& pass, const Image& image) const {
    set(pass, image, [&](size_t storage) {
      return std::ranges::any_of(pass.graph.nodes, [&](const Node& node) {
        return node.writes(storage) && !node.op->has(Trait::only_renames);
      });
    });
  }

  /// Sets the inputs that the scheduler moves, and does not wait.
  void start(const Pass& pass, const Image& image) const {
    set(pass, image, [&](size_t storage) { return !pass.schedule.homes[storage]; });
    const int status = ggml_.backend_sched_graph_compute_async(scheduler_.get(), pass.nodes);
    if (status == status_alloc_failed) throw std::bad_alloc();
    if (status != status_success)
      throw ErrorStatus(fmt::format("ggml_backend_sched_graph_compute_async returned {}", status));
  }

  /// In a pipeline the results are asked for as llama.cpp asks for its logits, and come later.
  void fetch(Pass& pass) const {
    pass.results.resize(pass.tensors.results.size());
    for (size_t storage = 0; storage < pass.results.size(); ++storage) {
      const Tensor* tensor = pass.tensors.results[storage];
      if (tensor == nullptr) continue;
      Image& bytes = pass.results[storage];
      bytes.resize(pass.graph.storages[storage].layout.extent());
      if (pass.schedule.overlaps_graphs) {
        ggml_.backend_tensor_get_async(queue_of(pass.schedule.homes[storage].value()), tensor,
                                       bytes.data(), 0, bytes.size());
      } else {
        ggml_.backend_tensor_get(tensor, bytes.data(), 0, bytes.size());
      }
    }
  }

  void wait() const { ggml_.backend_sched_synchronize(scheduler_.get()); }

 private:
  Queue* queue_of(size_t device) const { return group_.members()[device].queue.get(); }

  Context* new_context() {
    const size_t bytes =
        capacity_ * ggml_.tensor_overhead() + ggml_.graph_overhead_custom(capacity_, false);
    return contexts_.emplace_back(ggml_.new_context(bytes)).get();
  }

  void place_residents(Pass& pass, size_t device) {
    const std::vector<size_t> storages = residents_of(pass.graph, pass.schedule, device);
    if (storages.empty()) return;
    Context* context = new_context();
    for (const size_t storage : storages) {
      pass.residents[storage] =
          TensorTable(ggml_, context, pass.graph, nullptr).storage_tensor(storage);
      if (const Slices* slices = pass.schedule.slices_of(storage)) {
        SplitState& state = group_.split_states[pass.residents[storage]];
        state.axis = static_cast<int>(slices->axis);
        std::ranges::copy(slices->sizes, state.ne);
      }
    }
    BufferType* type = ggml_.backend_dev_buffer_type(group_.members()[device].device);
    Buffer* buffer = ggml_.backend_alloc_ctx_tensors_from_buft(context, type);
    if (buffer == nullptr) throw std::bad_alloc();
    buffers_.emplace_back(buffer, ggml_.backend_buffer_free);
    ggml_.backend_buffer_set_usage(buffer, usage_weights);
  }

  void set(const Pass& pass, const Image& image, const std::function<bool(size_t)>& picks) const {
    const std::vector<Tensor*>& tensors =
        pass.nodes != nullptr ? pass.tensors.sample.storages : pass.residents;
    for (size_t storage = 0; storage < tensors.size(); ++storage) {
      if (picks(storage) && tensors[storage]->buffer != nullptr)
        ggml_.backend_tensor_set(tensors[storage], &image[arena_.offsets[storage]], 0,
                                 pass.graph.storages[storage].layout.extent());
    }
  }

  DeviceGroup& group_;
  const Library& ggml_;
  const Arena& arena_;
  size_t capacity_;
  std::vector<Library::ContextPointer> contexts_;
  std::vector<Library::BufferPointer> buffers_;
  std::list<Pass> passes_;
  std::unique_ptr<Scheduler, void (*)(Scheduler*)> scheduler_;
};

/// Each run gets a new scheduler, so that a replay meets the same state.
class ScheduledRun final : public Prepared {
 public:
  ScheduledRun(DeviceGroup& group, const Arena& arena)
      : group_(group), arena_(arena), schedules_(schedules_of(arena.graph, group)) {}

  void use_schedule(size_t index) override { schedule_ = index % schedules_.size(); }
  void upload(std::span<const std::byte> image) override {
    image_.assign(image.begin(), image.end());
  }
  void download(std::span<std::byte> image) override { std::ranges::copy(image_, image.begin()); }

  void run_earlier(std::span<const std::byte> image) override {
    earlier_image_.assign(image.begin(), image.end());
  }

  void begin_timing(Launches /*launches*/) override {
    throw Declined("graphs are not timed under the scheduler");
  }

  void run(int64_t /*slots*/, int64_t /*repeats*/) override {
    const Schedule& schedule = schedules_[schedule_];
    SchedulerSession session(group_, arena_, schedule.pipelined);
    if (arena_.graph.earlier) run_earlier_in(session);
    const Image other = with_other_inputs(image_, arena_, schedule);
    const Pass& judged = schedule.overlaps_graphs ? run_in_pipeline(session, schedule, other)
                                                  : run_again_and_again(session, schedule, other);
    for (const View& output : arena_.graph.outputs)
      copy_view(output, judged.results[output.storage].data(),
                &image_[arena_.offsets[output.storage]]);
  }

  std::vector<std::string> unguarded() const override {
    std::vector<std::string> names;
    for (const Storage& storage : arena_.graph.storages) names.push_back(storage.name);
    return names;
  }

 private:
  using Pass = SchedulerSession::Pass;

  void run_earlier_in(SchedulerSession& session) {
    const Graph& graph = *arena_.graph.earlier;
    if (earlier_schedules_.empty()) earlier_schedules_ = schedules_of(graph, group_);
    if (earlier_schedules_.empty()) return;
    Pass& pass = session.load(graph, earlier_schedules_[schedule_ % earlier_schedules_.size()],
                              earlier_image_);
    session.allocate(pass);
    for (int round = 0; round < rounds_to_be_remembered; ++round) {
      session.clear(pass, earlier_image_);
      session.start(pass, earlier_image_);
      session.wait();
    }
  }

  const Pass& run_again_and_again(SchedulerSession& session, const Schedule& schedule,
                                  const Image& other) const {
    Pass& pass = session.load(arena_.graph, schedule, image_);
    session.allocate(pass);
    for (int left = rounds_to_be_remembered; left-- > 0;) {
      session.clear(pass, image_);
      session.start(pass, left > 0 ? other : image_);
      session.wait();
    }
    session.fetch(pass);
    return pass;
  }

  const Pass& run_in_pipeline(SchedulerSession& session, const Schedule& schedule,
                              const Image& other) const {
    std::array<Pass*, 3> passes{};
    for (Pass*& pass : passes) pass = &session.load(arena_.graph, schedule, image_);
    Pass& judged = *passes[1];
    for (Pass* pass : passes) {
      session.allocate(*pass);
      session.start(*pass, pass == &judged ? image_ : other);
      if (pass == &judged) session.fetch(judged);
    }
    session.wait();
    return judged;
  }

  DeviceGroup& group_;
  const Arena& arena_;
  std::vector<Schedule> schedules_;
  std::vector<Schedule> earlier_schedules_;
  size_t schedule_ = 0;
  Image image_;
  Image earlier_image_;
};

}  // namespace

std::unique_ptr<Prepared> prepare_scheduled(DeviceGroup& group, const Arena& arena) {
  return std::make_unique<ScheduledRun>(group, arena);
}

}  // namespace test_ops::ggml
