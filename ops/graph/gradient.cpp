#include "ops/graph/gradient.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace test_ops {
namespace {

/// Each step of a formula is recorded, so this bounds the memory of a derivative.
constexpr int64_t most_recorded_steps = 4'000'000;

using Positions = std::vector<size_t>;

/// The inputs that a gradient flows to, for each op that ggml can train through; otherwise null.
const Positions* trained_inputs(const Node& node) {
  static const auto table = [] {
    std::map<std::string_view, Positions> ops = {{"IM2COL", {1}}, {"MUL_MAT_HADAMARD", {1}}};
    for (const char* op : {"ADD", "SUB", "MUL", "DIV", "ACC", "SET", "MUL_MAT", "SWIGLU"})
      ops[op] = {0, 1};
    for (const char* op :
         {"ABS",    "SGN",         "NEG",      "STEP",          "RELU",    "SILU",
          "EXP",    "EXPM1",       "SOFTPLUS", "SQR",           "SQRT",    "LOG",
          "SIN",    "COS",         "SCALE",    "DUP",           "CPY",     "CONT",
          "REPEAT", "REPEAT_BACK", "GET_ROWS", "DIAG_MASK_INF", "SUM",     "SUM_ROWS",
          "MEAN",   "RMS_NORM",    "SOFT_MAX", "ROPE",          "POOL_2D", "CROSS_ENTROPY_LOSS"})
      ops[op] = {0};
    return ops;
  }();
  const auto found = table.find(node.op);
  return found == table.end() ? nullptr : &found->second;
}

std::set<size_t> trained_storages(const Graph& graph) {
  std::set<size_t> storages;
  for (const Node& node : graph.nodes) {
    for (const size_t position : *trained_inputs(node)) {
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
    if (node.op.starts_with("MUL_MAT"))
      steps += 2 * static_cast<double>(node.output.layout.elements()) *
               static_cast<double>(node.inputs[0].value().layout.shape[0]);
  }
  return steps;
}

}  // namespace

std::string missing_gradient(const Graph& forward) {
  if (forward.as_written) return "the gradient of a GRAPH";
  for (const Node& node : forward.nodes) {
    if (trained_inputs(node) == nullptr) return "the gradient of " + std::string(node.op);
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
  const View weights = forward.add_input("loss weights", Type{}, output.layout.shape);
  const View one = forward.add_input("gradient of the loss", Type{}, {1, 1, 1, 1});
  const View terms = forward.add_step("terms of the loss", "MUL", {output, weights});
  const View loss =
      forward.add_node({"SUM", {terms}, forward.add_storage("loss", Type{}, {1, 1, 1, 1})});
  Node node{gradient_node, {loss, one}, {}};
  for (const size_t index : trained) {
    const Storage storage = forward.storages[index];
    node.inputs.emplace_back(View{index, storage.layout});
    node.parts.push_back(
        forward.add_storage("gradient of " + storage.name, Type{}, storage.layout.shape));
  }
  node.output = node.parts[0];
  forward.outputs = node.parts;
  forward.add_node(std::move(node));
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
