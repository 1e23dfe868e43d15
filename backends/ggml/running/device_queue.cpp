#include "backends/ggml/running/device_queue.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "backends/backend.hpp"

namespace test_ops::ggml {
namespace {

thread_local bool is_computing = false;

/// A launch or an allocation that was refused does no harm, once the runtime has forgotten its
/// error. After any other, only a new process is sure to have a working device.
bool recovers_from(std::string_view cuda_error) {
  if (cuda_error != "CUDA error: invalid argument\n" &&
      cuda_error != "CUDA error: out of memory\n" &&
      cuda_error != "CUDA error: invalid configuration argument\n")
    return false;
  for (const char* name : {"libcudart.so.13", "libcudart.so.12"}) {
    void* runtime = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    if (runtime == nullptr) continue;
    reinterpret_cast<int (*)()>(dlsym(runtime, "cudaGetLastError"))();
    return true;
  }
  return false;
}

/// ggml aborts when this returns.
void on_ggml_abort(const char* message) {
  const std::string cuda_error = Library::take_cuda_error();
  if (is_computing &&
      (!std::string_view(message).ends_with("CUDA error") || recovers_from(cuda_error)))
    throw Aborted(cuda_error + message);
  fmt::print(stderr, "{}\n", message);
}

}  // namespace

ComputingScope::ComputingScope() {
  is_computing = true;
}

ComputingScope::~ComputingScope() {
  is_computing = false;
}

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
