#include "cuda/recorded_launches.hpp"

namespace test_ops::kernels {

RecordedLaunches::RecordedLaunches(const Device& device, const std::function<void()>& launch) {
  check(cudaStreamBeginCapture(device.stream(), cudaStreamCaptureModeRelaxed),
        "recording launches");
  launch();
  cudaGraph_t recorded = nullptr;
  check(cudaStreamEndCapture(device.stream(), &recorded), "recording launches");
  const std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> owned(recorded, cudaGraphDestroy);
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, recorded), "preparing recorded launches");
  graph_.reset(graph);
}

void RecordedLaunches::replay(const Device& device) const {
  check(cudaGraphLaunch(graph_.get(), device.stream()), "replaying launches");
}

}  // namespace test_ops::kernels
