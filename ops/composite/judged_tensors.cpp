#include "ops/composite/judged_tensors.hpp"

#include <algorithm>
#include <set>

#include "ops/require.hpp"

namespace test_ops {
namespace {

bool is_ranking(const Node& node) {
  return node.op->has(Trait::ranks);
}

using Nodes = std::span<const Node>;

/// Null if none of them writes it.
const Node* last_writer(Nodes nodes, size_t storage) {
  const auto found = std::find_if(nodes.rbegin(), nodes.rend(),
                                  [&](const Node& node) { return node.writes(storage); });
  return found == nodes.rend() ? nullptr : &*found;
}

/// The storages whose values a node is judged by, as the backend left them.
class KeptStorages {
 public:
  KeptStorages(const Graph& graph, const std::vector<size_t>& asked)
      : graph_(graph), kept_(asked.begin(), asked.end()) {
    for (const Node& node : graph.nodes) {
      if (is_ranking(node)) keep_scores(node, node.inputs[0].value().storage);
      // A small error in what is quantized can flip a whole step.
      const bool quantizes = node.output.layout.type.quantized() && !node.written().empty();
      if (quantizes) kept_.insert(node.output.storage);
      if (!node.op->has(Trait::needs_stored_operands) && !quantizes) continue;
      for (const auto& input : node.inputs) {
        if (input && !input->layout.type.integer() && !node.writes(input->storage))
          keep(node, input->storage);
      }
    }
  }

  bool contains(size_t storage) const { return kept_.contains(storage); }

 private:
  const Node* writer_before(const Node& reader, size_t storage) const {
    return last_writer({graph_.nodes.data(), &reader}, storage);
  }

  void keep(const Node& reader, size_t storage) {
    const Node* writer = writer_before(reader, storage);
    if (writer == nullptr) return;
    require(writer == last_writer(graph_.nodes, storage),
            "'{}' must stay as {} reads it, which is judged by it; write over a copy",
            graph_.storages[storage].name, reader.op->name);
    kept_.insert(storage);
  }

  /// A choice is judged by the backend's own scores, or by those that a router makes from them.
  /// Keeping a router's own steps would stop their fusion.
  void keep_scores(const Node& reader, size_t storage) {
    const Node* writer = writer_before(reader, storage);
    if (writer == nullptr) return;
    if (!writer->op->has(Trait::scores_experts) || writer->in_place()) return keep(reader, storage);
    for (const auto& input : writer->inputs) {
      if (input) keep_scores(*writer, input->storage);
    }
  }

  const Graph& graph_;
  std::set<size_t> kept_;
};

/// The views through which other storages' nodes read it.
std::vector<View> readings_of(Nodes nodes, size_t storage) {
  std::vector<View> readings;
  for (const Node& node : nodes) {
    for (const auto& input : node.inputs) {
      if (input && input->storage == storage && node.output.storage != storage &&
          std::ranges::count(readings, *input) == 0)
        readings.push_back(*input);
    }
  }
  return readings;
}

/// All of it, unless its writer leaves some out, as a scan does with more slots than tokens.
std::vector<View> written_of(const Node& writer, const View& whole) {
  const bool fills_its_result =
      writer.parts.empty() || writer.in_place() ||
      writer.parts.back().offset + writer.parts.back().layout.extent() == whole.layout.extent();
  return fills_its_result ? std::vector{whole} : writer.parts;
}

/// A fused router writes only that much of its ranking.
bool is_start_of_each_row(const View& part, View whole) {
  whole.layout.shape[0] = part.layout.shape[0];
  return part == whole;
}

}  // namespace

std::vector<View> judged_tensors(const Graph& graph, const std::vector<size_t>& asked) {
  const KeptStorages kept(graph, asked);
  std::vector<View> outputs;
  for (size_t storage = 0; storage < graph.storages.size(); ++storage) {
    const Node* writer = last_writer(graph.nodes, storage);
    if (writer == nullptr) continue;
    const View whole{storage, graph.storages[storage].layout};
    const std::vector<View> readings = readings_of({writer + 1, &graph.nodes.back() + 1}, storage);
    if (is_ranking(*writer) && !kept.contains(storage) && readings.size() == 1 &&
        is_start_of_each_row(readings[0], whole)) {
      outputs.push_back(readings[0]);
    } else if (is_ranking(*writer) || kept.contains(storage) || readings.empty() ||
               graph.holds_input(storage)) {
      std::ranges::copy(written_of(*writer, whole), std::back_inserter(outputs));
    }
  }
  return outputs;
}

}  // namespace test_ops
