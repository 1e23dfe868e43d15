// The ways in which a graph is laid over a group of devices. Each sample runs in all of them.
#pragma once

#include "backends/ggml/scheduling/device_group.hpp"
#include "backends/ggml/scheduling/tensor_split.hpp"

namespace test_ops::ggml {

struct Schedule {
  /// It completes "the graph fails ...".
  std::string name;
  /// For each storage, the device that holds it, and runs the nodes that write it. An input that
  /// has none is the scheduler's, which takes it from the host to where it is read.
  std::vector<std::optional<size_t>> homes;
  /// Whether the scheduler keeps several copies of each input.
  bool pipelined = false;
  /// Whether new graphs follow without a wait, as for the batches of a prompt. Otherwise one graph
  /// runs again and again, as for the tokens of an answer.
  bool overlaps_graphs = false;
  /// Whether the scheduler chooses the device of each node, and `homes` holds only for inputs.
  bool chooses_devices = false;
  /// Whether the graph runs only once, so that no earlier run has left the right values.
  bool judges_first_run = false;
  /// Empty unless it is for the tensor-parallel device.
  TensorSplit split{};

  /// Null for a storage that is not split.
  const Slices* slices_of(size_t storage) const;
};

/// The first has the whole graph on one device. Empty if the group splits tensors, and the graph
/// has none to split. Throws like build_tensors.
std::vector<Schedule> schedules_of(const Graph& graph, const DeviceGroup& group);

}  // namespace test_ops::ggml
