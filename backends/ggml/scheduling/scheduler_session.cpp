#include "backends/ggml/scheduling/scheduler_session.hpp"

#include <fmt/core.h>

#include <set>

#include "backends/backend.hpp"
#include "backends/ggml/tensor_table.hpp"

namespace test_ops::ggml {

SchedulerSession::SchedulerSession(DeviceGroup& group, const Arena& arena, bool pipelined)
    : group_(group),
      ggml_(group.library()),
      arena_(arena),
      capacity_(most_scheduled_tensors(arena.graph)),
      scheduler_(nullptr, ggml_.backend_sched_free) {
  group.start_afresh();
  std::vector<Queue*> queues;
  for (const auto& member : group.members()) queues.push_back(member.queue.get());
  scheduler_.reset(ggml_.backend_sched_new(queues.data(), group.buffer_types().data(),
                                           static_cast<int>(queues.size()), 2 * capacity_,
                                           pipelined, true));
}

SchedulerSession::Pass& SchedulerSession::load(const Graph& graph, const Schedule& schedule,
                                               const Image& image) {
  Pass& pass =
      passes_.emplace_back(Pass{graph, schedule, std::vector<Tensor*>(graph.storages.size())});
  for (const Residents& residents : residents_of(graph, schedule)) place(pass, residents);
  set(pass, image, [&](size_t storage) { return pass.residents[storage] != nullptr; });
  return pass;
}

void SchedulerSession::allocate(Pass& pass) {
  ggml_.backend_sched_reset(scheduler_.get());
  Context* context = new_context();
  pass.tensors = build_scheduled(ggml_, context, pass.graph, pass.schedule, pass.residents);
  pass.nodes = ggml_.new_graph_custom(context, capacity_, false);
  for (Tensor* root : pass.tensors.sample.roots) ggml_.build_forward_expand(pass.nodes, root);
  for (const auto& [tensor, device] : pass.tensors.pinned)
    ggml_.backend_sched_set_tensor_backend(scheduler_.get(), tensor, queue_of(device));
  if (!ggml_.backend_sched_alloc_graph(scheduler_.get(), pass.nodes)) throw std::bad_alloc();
  if (std::exchange(is_fresh_, false)) poison_buffers(pass);
}

/// They may hold what the last schedule left, which would hide a copy that is never made.
void SchedulerSession::poison_buffers(const Pass& pass) const {
  std::set<Buffer*> buffers;
  for (const Tensor* node : pass.tensors.sample.nodes) buffers.insert(node->buffer);
  for (Buffer* buffer : buffers) {
    if (buffer != nullptr && ggml_.backend_buffer_get_usage(buffer) == usage_compute)
      ggml_.backend_buffer_clear(buffer, UINT8_MAX);
  }
}

void SchedulerSession::clear(const Pass& pass, const Image& image) const {
  set(pass, image, [&](size_t storage) {
    return std::ranges::any_of(pass.graph.nodes, [&](const Node& node) {
      return node.writes(storage) && !node.op->has(Trait::only_renames);
    });
  });
}

void SchedulerSession::start(const Pass& pass, const Image& image) const {
  set(pass, image, [&](size_t storage) { return !pass.schedule.homes[storage]; });
  const int status = ggml_.backend_sched_graph_compute_async(scheduler_.get(), pass.nodes);
  if (status == status_alloc_failed) throw std::bad_alloc();
  if (status != status_success)
    throw ErrorStatus(fmt::format("ggml_backend_sched_graph_compute_async returned {}", status));
}

void SchedulerSession::fetch(Pass& pass) const {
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

Context* SchedulerSession::new_context() {
  const size_t bytes =
      capacity_ * ggml_.tensor_overhead() + ggml_.graph_overhead_custom(capacity_, false);
  return contexts_.emplace_back(ggml_.new_context(bytes)).get();
}

void SchedulerSession::place(Pass& pass, const Residents& residents) {
  Context* context = new_context();
  for (const size_t storage : residents.storages) {
    pass.residents[storage] =
        TensorTable(ggml_, context, pass.graph, nullptr).storage_tensor(storage);
    if (const Slices* slices = pass.schedule.slices_of(storage)) {
      SplitState& state = group_.split_states[pass.residents[storage]];
      state.axis = static_cast<int>(slices->axis);
      std::ranges::copy(slices->sizes, state.ne);
    }
  }
  BufferType* type = ggml_.backend_dev_buffer_type(group_.members()[residents.device].device);
  Buffer* buffer = ggml_.backend_alloc_ctx_tensors_from_buft(context, type);
  if (buffer == nullptr) throw std::bad_alloc();
  buffers_.emplace_back(buffer, ggml_.backend_buffer_free);
  if (residents.are_weights) ggml_.backend_buffer_set_usage(buffer, usage_weights);
}

void SchedulerSession::set(const Pass& pass, const Image& image,
                           const std::function<bool(size_t)>& picks) const {
  const std::vector<Tensor*>& tensors =
      pass.nodes != nullptr ? pass.tensors.sample.storages : pass.residents;
  for (size_t storage = 0; storage < tensors.size(); ++storage) {
    if (picks(storage) && tensors[storage]->buffer != nullptr)
      ggml_.backend_tensor_set(tensors[storage], &image[arena_.offsets[storage]], 0,
                               pass.graph.storages[storage].layout.extent());
  }
}

}  // namespace test_ops::ggml
