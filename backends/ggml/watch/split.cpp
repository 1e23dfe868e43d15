#include "backends/ggml/watch/split.hpp"

#include "backends/ggml/watch/graph_slice.hpp"
#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {

Split::Split(ggml::Queue* backend, ggml::ComputeGraph* graph, const Compute& compute)
    : backend_(backend), graph_(graph), compute_(compute), nodes_(nodes_of(graph)) {
  if (backend == nullptr) return;
  ggml::Device* device = program_ggml().backend_get_device(backend);
  device_ = program_ggml().backend_dev_name(device);
  server_ = server_of(device);
}

void Split::wait() const {
  if (!is_on_host()) program_ggml().backend_synchronize(backend_);
}

int Split::run_whole() const {
  const int status = start();
  wait();
  return status;
}

int Split::run_nodes(size_t begin, size_t end) const {
  if (begin == end) return ggml::status_success;
  std::span<Tensor*> nodes = nodes_.subspan(begin, end - begin);
  // CUDA finds a recorded graph by its first node, and drops it if other nodes follow. A view in
  // front computes nothing, and leaves the program's graph recorded.
  std::vector<Tensor*> behind_view;
  if (begin == 0 && !is_on_host()) {
    const auto view = std::find_if(nodes_.begin() + 1, nodes_.end(), is_view);
    if (view != nodes_.end()) behind_view.push_back(*view);
    behind_view.insert(behind_view.end(), nodes.begin(), nodes.end());
    nodes = behind_view;
  }
  GraphSlice slice(graph_, nodes);
  const int status = compute_(slice.graph());
  wait();
  return status;
}

}  // namespace test_ops::watch
