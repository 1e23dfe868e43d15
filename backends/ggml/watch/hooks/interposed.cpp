// The functions that take the place of ggml's own, through LD_PRELOAD.
#include "backends/ggml/watch/hooks/backend_table.hpp"
#include "backends/ggml/watch/watcher.hpp"

namespace {

namespace ggml = test_ops::ggml;
namespace watch = test_ops::watch;

/// The start of ggml_cplan.
struct Plan {
  size_t work_size;
  uint8_t* work_data;
  int threads;
};

template <typename Function>
Function* original(Function* /*own*/, const char* name) {
  return watch::original_as<Function>(name);
}

std::span<const std::byte> bytes_at(const void* data, size_t size) {
  return {static_cast<const std::byte*>(data), size};
}

}  // namespace

extern "C" {

int ggml_backend_graph_compute_async(ggml::Queue* backend, ggml::ComputeGraph* graph) {
  static auto* const compute = original(ggml_backend_graph_compute_async, __func__);
  return watch::watch_graph(backend, graph, [&](auto* part) { return compute(backend, part); });
}

// A compiler may have inlined the function above into this one.
int ggml_backend_graph_compute(ggml::Queue* backend, ggml::ComputeGraph* graph) {
  static auto* const compute = original(ggml_backend_graph_compute, __func__);
  return watch::watch_graph(backend, graph, [&](auto* part) { return compute(backend, part); });
}

// Older versions lack the last parameter, which is then passed on unread.
ggml::Scheduler* ggml_backend_sched_new(ggml::Queue** backends, ggml::BufferType** buffers,
                                        int count, size_t size, bool parallel, bool offloads) {
  static auto* const create = original(ggml_backend_sched_new, __func__);
  for (ggml::Queue* backend : std::span(backends, count)) watch::hook_backend(backend);
  ggml::Scheduler* scheduler = create(backends, buffers, count, size, parallel, offloads);
  watch::forget_built(scheduler);
  return scheduler;
}

void ggml_backend_sched_reset(ggml::Scheduler* scheduler) {
  static auto* const reset = original(ggml_backend_sched_reset, __func__);
  watch::forget_built(scheduler);
  reset(scheduler);
}

bool ggml_backend_sched_alloc_graph(ggml::Scheduler* scheduler, ggml::ComputeGraph* graph) {
  static auto* const allocate = original(ggml_backend_sched_alloc_graph, __func__);
  watch::note_built(scheduler, graph);
  return allocate(scheduler, graph);
}

int ggml_backend_sched_graph_compute_async(ggml::Scheduler* scheduler, ggml::ComputeGraph* graph) {
  static auto* const compute = original(ggml_backend_sched_graph_compute_async, __func__);
  return watch::watch_scheduled(scheduler, graph, [&] { return compute(scheduler, graph); });
}

int ggml_backend_sched_graph_compute(ggml::Scheduler* scheduler, ggml::ComputeGraph* graph) {
  static auto* const compute = original(ggml_backend_sched_graph_compute, __func__);
  return watch::watch_scheduled(scheduler, graph, [&] { return compute(scheduler, graph); });
}

int ggml_graph_compute(ggml::ComputeGraph* graph, Plan* plan) {
  static auto* const compute = original(ggml_graph_compute, __func__);
  watch::note_threads(plan->threads);
  return watch::watch_graph(nullptr, graph, [&](auto* part) { return compute(part, plan); });
}

void ggml_backend_tensor_set(ggml::Tensor* tensor, const void* data, size_t offset, size_t size) {
  static auto* const set = original(ggml_backend_tensor_set, __func__);
  set(tensor, data, offset, size);
  watch::watch_upload(nullptr, tensor, bytes_at(data, size), offset);
}

void ggml_backend_tensor_set_async(ggml::Queue* backend, ggml::Tensor* tensor, const void* data,
                                   size_t offset, size_t size) {
  static auto* const set = original(ggml_backend_tensor_set_async, __func__);
  set(backend, tensor, data, offset, size);
  watch::watch_upload(backend, tensor, bytes_at(data, size), offset);
}
}
