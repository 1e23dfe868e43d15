#include "ops/graph/gradient.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace test_ops {
namespace {

/// Each step of a formula is recorded, so this bounds the memory of a derivative.
constexpr int64_t most_recorded_steps = 4'000'000;

std::set<size_t> trained_storages(const Graph& graph) {
  std::set<size_t> storages;
  for (const Node& node : graph.nodes) {
    for (const size_t position : node.op->trained) {
      const auto& view = node.inputs.at(position);
      if (view && graph.holds_input(view->storage)) storages.insert(view->storage);
    }
  }
  return storages;
}

double recorded_steps(const Graph& graph) {
  double steps = 0;
  for (const Storage& storage : graph.storages)
    steps += 8 * static_cast<double>(storage.layout.elements());
  for (const Node& node : graph.nodes) {
    if (node.op->family == Family::product)
      steps += 2 * static_cast<double>(node.output.layout.elements()) *
               static_cast<double>(node.inputs[0].value().layout.shape[0]);
  }
  return steps;
}

}  // namespace

std::string missing_gradient(const Graph& forward) {
  if (forward.as_written) return "the gradient of a GRAPH";
  if (forward.staging) return "the gradient of a transfer";
  for (const Node& node : forward.nodes) {
    if (node.op->trained.empty()) return "the gradient of " + std::string(node.op->name);
    if (forward.holds_input(node.output.storage)) return "the gradient of an op in place";
    if (!node.output.layout.is_dense()) return "the gradient of a result with gaps";
  }
  if (forward.outputs.size() > 1) return "the gradient of several outputs";
  std::set<size_t> storages = trained_storages(forward);
  storages.insert(forward.outputs[0].storage);
  for (const size_t storage : storages) {
    const Type& type = forward.storages[storage].layout.type;
    if (type != Type{}) return "the gradient of " + type.name + " tensors";
  }
  return recorded_steps(forward) > most_recorded_steps ? "the gradient of so large a case" : "";
}

Graph with_gradients(Graph forward) {
  const std::set<size_t> trained = trained_storages(forward);
  const View output = forward.outputs[0];
  // Under a plain sum every output would have the gradient 1. That would hide a gradient that goes
  // to the wrong element, and leave SOFT_MAX with none at all.
  const View weights = forward.add_input("loss weights", Type{}, output.layout.shape);
  const View one = forward.add_input("gradient of the loss", Type{}, {1, 1, 1, 1});
  const View terms = forward.apply("terms of the loss", ops::mul, {output, weights});
  Node node(ops::gradient, {forward.apply("loss", ops::sum, {terms}), one});
  for (const size_t index : trained) {
    const Storage storage = forward.storages[index];
    node.inputs.emplace_back(View{index, storage.layout});
    node.parts.push_back(
        forward.add_storage("gradient of " + storage.name, Type{}, storage.layout.shape));
  }
  node.output = node.parts[0];
  forward.outputs = node.parts;
  forward.copies = 1;
  forward.nodes.push_back(std::move(node));
  return forward;
}

// Stored seeds depend on every draw here, and on their order.
void draw_loss_inputs(const Graph& graph, const Sample& sample) {
  // The gaps of a trained tensor have gradients too, which ggml gets by multiplying them with 0.
  const Inputs& read = graph.nodes.back().inputs;
  for (size_t i = 2; i < read.size(); ++i) {
    const Tensor trained = sample.operands.tensor(read[i]);
    std::fill_n(trained.data, trained.extent(), std::byte{0});
  }
  const size_t weights = graph.inputs.size() - 2;
  Stream stream = sample.stream(static_cast<uint16_t>(weights));
  sample.fill_rows(weights, stream, [](int64_t /*row*/, std::span<float> values) {
    for (float& value : values) value = (value + std::copysign(1.0F, value)) / 2;
  });
  store(sample.input(weights + 1).data, 1.0F);
}

}  // namespace test_ops
