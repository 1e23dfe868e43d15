#include "backends/ggml/scheduling/scheduled_tensors.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "backends/ggml/tensor_table.hpp"

namespace test_ops::ggml {

std::vector<Residents> residents_of(const Graph& graph, const Schedule& schedule) {
  std::map<std::pair<size_t, bool>, std::vector<size_t>> by_buffer;
  for (size_t storage = 0; storage < graph.storages.size(); ++storage) {
    const auto home = schedule.homes[storage];
    if (graph.holds_input(storage) && home)
      by_buffer[{*home, !graph.holds_output(storage)}].push_back(storage);
  }
  std::vector<Residents> all;
  for (const auto& [buffer, storages] : by_buffer)
    all.push_back({buffer.first, buffer.second, storages});
  return all;
}

size_t most_scheduled_tensors(const Graph& graph) {
  // Each output may get a copy, and each operand a PERMUTE.
  return most_tensors(graph) + graph.outputs.size() + graph.nodes.size() * 4;
}

ScheduledTensors build_scheduled(const Library& ggml, Context* context, const Graph& graph,
                                 const Schedule& schedule, const std::vector<Tensor*>& residents,
                                 Transcript* transcript) {
  TensorTable table(ggml, context, graph, transcript);
  table.tensors().storages = residents;
  // The tensor-parallel device follows a split through the nodes that llama.cpp makes.
  if (!schedule.split.empty()) table.permute_by_nodes();
  ScheduledTensors built{build_tensors(table), std::vector<Tensor*>(residents.size()), {}};
  SampleTensors& sample = built.sample;
  for (size_t storage = 0; storage < sample.storages.size(); ++storage) {
    if (const auto home = schedule.homes[storage]) {
      built.pinned.emplace_back(sample.storages[storage], *home);
    } else {
      call_and_note(transcript, "set_input", ggml.set_input, sample.storages[storage]);
    }
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const auto& [storage, layout, offset] = graph.outputs[i];
    Tensor*& result = built.results[storage] = sample.storages[storage];
    if (residents[storage] != nullptr) continue;
    if (!graph.as_written) table.mark_output(result);
    if (schedule.split.empty() || schedule.split[storage] ||
        layout != graph.storages[storage].layout)
      continue;
    // The tensor-parallel device adds partial sums only for a node that reads them.
    result = call_and_note(transcript, "dup", ggml.dup, context, sample.outputs[i]);
    table.mark_output(result);
    const auto source = std::ranges::find(sample.roots, std::exchange(sample.outputs[i], result));
    sample.roots.insert(source == sample.roots.end() ? source : source + 1, result);
    built.pinned.emplace_back(result, 0);
  }
  for (Tensor* node : sample.nodes) {
    const size_t storage = sample.storage_of(node);
    if (storage < schedule.homes.size() && sample.storages[storage] == node) continue;
    if (const auto home = storage < schedule.homes.size() ? schedule.homes[storage] : std::nullopt)
      built.pinned.emplace_back(node, *home);
  }
  if (schedule.chooses_devices) built.pinned.clear();
  return built;
}

}  // namespace test_ops::ggml
