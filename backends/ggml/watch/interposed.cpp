// The functions that take the place of ggml's own, through LD_PRELOAD.
#include "backends/ggml/watch/set_weights.hpp"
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
  return reinterpret_cast<Function*>(watch::original_function(name));
}

void note_upload(const ggml::Tensor* tensor, const void* data, size_t offset, size_t size) {
  if (watch::program_ggml().problem.empty())
    watch::remember_weights(tensor, {static_cast<const std::byte*>(data), size}, offset);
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

int ggml_backend_sched_graph_compute_async(void* scheduler, ggml::ComputeGraph* graph) {
  static auto* const compute = original(ggml_backend_sched_graph_compute_async, __func__);
  return watch::watch_parts(graph, [&](auto* whole) { return compute(scheduler, whole); });
}

int ggml_graph_compute(ggml::ComputeGraph* graph, Plan* plan) {
  static auto* const compute = original(ggml_graph_compute, __func__);
  watch::note_threads(plan->threads);
  return watch::watch_graph(nullptr, graph, [&](auto* part) { return compute(part, plan); });
}

void ggml_backend_tensor_set(ggml::Tensor* tensor, const void* data, size_t offset, size_t size) {
  static auto* const set = original(ggml_backend_tensor_set, __func__);
  set(tensor, data, offset, size);
  note_upload(tensor, data, offset, size);
}

void ggml_backend_tensor_set_async(ggml::Queue* backend, ggml::Tensor* tensor, const void* data,
                                   size_t offset, size_t size) {
  static auto* const set = original(ggml_backend_tensor_set_async, __func__);
  set(backend, tensor, data, offset, size);
  note_upload(tensor, data, offset, size);
}
}
