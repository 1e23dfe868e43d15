#pragma once

#include <functional>

#include "backends/ggml/watch/nodes.hpp"
#include "backends/ggml/watch/wire.hpp"

namespace test_ops::watch {

/// Starts a graph, and returns ggml's status.
using Compute = std::function<int(ggml::ComputeGraph*)>;

/// A graph as one backend is given it: all of the program's, or one of the scheduler's splits.
class Split {
 public:
  /// `backend` is null for a graph that is given straight to the CPU code.
  Split(ggml::Queue* backend, ggml::ComputeGraph* graph, const Compute& compute);

  Nodes nodes() const { return nodes_; }
  std::string_view device() const { return device_; }
  /// Empty unless the device is behind RPC.
  std::string_view server() const { return server_; }
  /// Whether a call returns only once the results lie in the host's memory.
  bool is_on_host() const { return device_ == "CPU" || device_ == "BLAS"; }

  void wait() const;
  /// As the program would, without waiting.
  int start() const { return compute_(graph_); }
  /// These two wait for the results.
  int run_whole() const;
  int run_nodes(size_t begin, size_t end) const;

 private:
  ggml::Queue* backend_;
  ggml::ComputeGraph* graph_;
  const Compute& compute_;
  std::span<Tensor*> nodes_;
  std::string_view device_ = "CPU";
  std::string_view server_;
};

}  // namespace test_ops::watch
