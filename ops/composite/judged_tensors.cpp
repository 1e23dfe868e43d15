#include "ops/composite/judged_tensors.hpp"

#include <algorithm>
#include <set>

#include "ops/composite/node_forms.hpp"

namespace test_ops {
namespace {

bool is_ranking(const Node& node) {
  return node.op == "ARGSORT" || node.op == "TOP_K";
}

/// Null if no op writes it.
const Node* last_writer(const Graph& graph, size_t storage) {
  const auto found = std::find_if(graph.nodes.rbegin(), graph.nodes.rend(), [&](const Node& node) {
    return node.output.storage == storage && !node.written().empty();
  });
  return found == graph.nodes.rend() ? nullptr : &*found;
}

/// A choice is judged by the backend's own scores, or by those that a router makes from them.
/// Keeping a router's own steps would stop their fusion.
void keep_scores(const Graph& graph, size_t storage, std::set<size_t>& kept) {
  constexpr std::array<std::string_view, 5> router_steps = {"SOFT_MAX", "SIGMOID", "SOFTPLUS",
                                                            "SQRT", "ADD"};
  const Node* writer = last_writer(graph, storage);
  if (writer == nullptr) return;
  if (std::ranges::count(router_steps, writer->op) == 0 || writer->in_place()) {
    kept.insert(storage);
    return;
  }
  for (const auto& input : writer->inputs) {
    if (input) keep_scores(graph, input->storage, kept);
  }
}

/// The views through which other storages' nodes read it.
std::vector<View> readings_of(const Graph& graph, size_t storage) {
  std::vector<View> readings;
  for (const Node& node : graph.nodes) {
    for (const auto& input : node.inputs) {
      if (input && input->storage == storage && node.output.storage != storage &&
          std::ranges::count(readings, *input) == 0)
        readings.push_back(*input);
    }
  }
  return readings;
}

/// A fused router writes only that much of its ranking.
bool is_start_of_each_row(const View& part, View whole) {
  whole.layout.shape[0] = part.layout.shape[0];
  return part == whole;
}

}  // namespace

std::vector<View> judged_tensors(const Graph& graph, const std::vector<size_t>& asked) {
  std::set<size_t> kept(asked.begin(), asked.end());
  for (const Node& node : graph.nodes) {
    if (is_ranking(node)) keep_scores(graph, node.inputs[0].value().storage, kept);
    // A small error in what is quantized can flip a whole step.
    const bool quantizes = node.output.layout.type.quantized() && !node.written().empty();
    if (quantizes) kept.insert(node.output.storage);
    if (!needs_stored_operands(node.op) && !quantizes) continue;
    for (const auto& input : node.inputs) {
      if (input && !input->layout.type.integer()) kept.insert(input->storage);
    }
  }
  std::vector<View> outputs;
  for (size_t storage = 0; storage < graph.storages.size(); ++storage) {
    const Node* writer = last_writer(graph, storage);
    if (writer == nullptr) continue;
    const View whole{storage, graph.storages[storage].layout};
    const std::vector<View> readings = readings_of(graph, storage);
    if (is_ranking(*writer) && !kept.contains(storage) && readings.size() == 1 &&
        is_start_of_each_row(readings[0], whole)) {
      outputs.push_back(readings[0]);
    } else if (is_ranking(*writer) || kept.contains(storage) || readings.empty() ||
               graph.holds_input(storage)) {
      outputs.push_back(whole);
    }
  }
  return outputs;
}

}  // namespace test_ops
