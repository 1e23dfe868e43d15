#include "backends/ggml/running/device_queue.hpp"

#include <fmt/core.h>

#include "backends/backend.hpp"

namespace test_ops::ggml {
namespace {

thread_local bool is_computing = false;

struct ComputingScope {
  ComputingScope() { is_computing = true; }
  ComputingScope(const ComputingScope&) = delete;
  ComputingScope& operator=(const ComputingScope&) = delete;
  ~ComputingScope() { is_computing = false; }
};

/// ggml aborts when this returns.
void on_ggml_abort(const char* message) {
  // After an error of the driver, only a new process is sure to have a working device.
  if (is_computing && !std::string_view(message).ends_with("CUDA error")) throw Aborted(message);
  fmt::print(stderr, "{}\n", message);
}

}  // namespace

DeviceQueue::DeviceQueue(const Library& ggml, Device* device)
    : ggml_(ggml), device_(device), queue_(nullptr, ggml.backend_free) {
  start();
}

void DeviceQueue::start() {
  queue_.reset();
  queue_.reset(ggml_.backend_dev_init(device_, nullptr));
  if (!queue_)
    throw Unavailable(fmt::format("ggml could not start {}", ggml_.backend_dev_name(device_)));
}

void DeviceQueue::survive_assertions() {
  using Callback = void (*)(const char*);
  if (void* set = ggml_.symbol("ggml_set_abort_callback"))
    reinterpret_cast<Callback (*)(Callback)>(set)(on_ggml_abort);
}

void DeviceQueue::compute(ComputeGraph* graph) {
  int status = status_success;
  try {
    const ComputingScope scope;
    status = ggml_.backend_graph_compute(queue_.get(), graph);
  } catch (const Aborted&) {
    // The nodes before the assertion may still be running.
    ggml_.backend_synchronize(queue_.get());
    start();
    throw;
  }
  if (status == status_alloc_failed) throw std::bad_alloc();
  if (status != status_success)
    throw ErrorStatus(fmt::format("ggml_backend_graph_compute returned {}", status));
}

}  // namespace test_ops::ggml
