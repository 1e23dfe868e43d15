#include "ops/graph/graph.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {

View permuted(const View& view, const Shape& places) {
  if (places == Shape{}) return view;
  require(std::ranges::is_permutation(places, Shape{0, 1, 2, 3}),
          "a permutation must hold 0, 1, 2 and 3, or only zeros");
  require(places[0] == 0 || !view.layout.type.quantized(),
          "the rows of a block type cannot be permuted into columns");
  View result = view;
  for (size_t i = 0; i < places.size(); ++i) {
    result.layout.shape[places[i]] = view.layout.shape[i];
    result.layout.strides[places[i]] = view.layout.strides[i];
  }
  return result;
}

bool Node::reads(size_t storage) const {
  return std::ranges::any_of(inputs,
                             [&](const auto& view) { return view && view->storage == storage; });
}

std::vector<View> Node::written() const {
  if (op == "RESHAPE") return {};
  return parts.empty() ? std::vector{output} : parts;
}

View Graph::add_storage(std::string name, const Type& type, const Shape& shape) {
  storages.push_back({std::move(name), Layout::dense(type, shape)});
  return {storages.size() - 1, storages.back().layout, 0};
}

View Graph::add_corner(std::string name, const Type& type, const Shape& shape,
                       const Shape& corner) {
  View view = add_storage(std::move(name), type, shape);
  view.layout.shape = corner;
  return view;
}

View Graph::add_permuted(std::string name, const Type& type, const Shape& whole,
                         const Shape& corner, const Shape& order) {
  Shape in_memory{};
  for (size_t i = 0; i < order.size(); ++i) in_memory[i] = whole[order[i]];
  View view = add_corner(std::move(name), type, in_memory, corner);
  const Shape strides = view.layout.strides;
  for (size_t i = 0; i < order.size(); ++i) view.layout.strides[order[i]] = strides[i];
  return view;
}

View Graph::add_input(const std::string& name, const Type& type, const Shape& shape) {
  return add_input(name, type, shape, shape);
}

View Graph::add_input(const std::string& name, const Type& type, const Shape& shape,
                      const Shape& corner) {
  require(std::ranges::min(corner) >= 1, "each dimension of '{}' must be at least 1", name);
  require(corner[0] % type.block_size == 0, "rows of {} must be whole blocks of {}", type.name,
          type.block_size);
  View view = add_corner(name, type, shape, corner);
  inputs.emplace_back(view);
  return view;
}

View Graph::add_node(Node node) {
  return nodes.emplace_back(std::move(node)).output;
}

View Graph::add_step(std::string name, std::string_view op, const Inputs& operands,
                     Numbers numbers) {
  const Layout& first = operands.at(0).value().layout;
  return add_node(
      {op, operands, add_storage(std::move(name), first.type, first.shape), std::move(numbers)});
}

void Graph::set_single_node(std::string_view op, const View& output, std::any attributes) {
  outputs = {add_node({op, inputs, output, std::move(attributes)})};
}

void Graph::set_single_node(std::string_view op, const Type& type, const Shape& shape,
                            std::any attributes) {
  set_single_node(op, add_storage("out", type, shape), std::move(attributes));
}

View Graph::add_reshape(const View& dense, const Shape& shape) {
  return add_node(
      {"RESHAPE", {dense}, {dense.storage, Layout::dense(dense.layout.type, shape), dense.offset}});
}

bool Graph::holds_input(size_t storage) const {
  return std::ranges::any_of(inputs,
                             [&](const auto& view) { return view && view->storage == storage; });
}

bool Graph::holds_output(size_t storage) const {
  return std::ranges::count(outputs, storage, &View::storage) > 0;
}

bool Graph::reads_intermediate(size_t storage) const {
  const auto is_intermediate = [&](const std::optional<View>& view) {
    return view && !holds_input(view->storage) && !holds_output(view->storage);
  };
  return std::ranges::any_of(nodes, [&](const Node& node) {
    return node.output.storage == storage && std::ranges::any_of(node.inputs, is_intermediate);
  });
}

std::vector<size_t> Graph::following_from(std::vector<size_t> sources) const {
  for (const Node& node : nodes) {
    if (std::ranges::any_of(sources, [&](size_t source) { return node.reads(source); }))
      sources.push_back(node.output.storage);
  }
  return sources;
}

bool Graph::holds_whole_weights(size_t storage) const {
  const auto reads = [&](const Node& node) { return node.reads(storage); };
  const auto takes_as_weights = [&](const Node& node) {
    const Layout& whole = storages[storage].layout;
    const bool multiplies =
        node.op == "MUL_MAT_ID" || (node.op == "MUL_MAT" && whole.rows() == whole.shape[1]);
    return multiplies && node.inputs[0] == View{storage, whole} &&
           node.inputs[1].value().storage != storage;
  };
  return holds_input(storage) && std::ranges::any_of(nodes, reads) &&
         std::ranges::all_of(
             nodes, [&](const Node& node) { return !reads(node) || takes_as_weights(node); });
}

int64_t Graph::bytes() const {
  int64_t total = 0;
  for (const Storage& storage : storages) total += storage.layout.extent();
  return total;
}

int64_t Graph::output_elements() const {
  int64_t total = 0;
  for (const View& output : outputs) total += output.layout.elements();
  return total;
}

Tensor Operands::tensor(const std::optional<View>& view) const {
  if (!view) return {};
  std::byte* start = storages[view->storage];
  return {view->layout, start == nullptr ? nullptr : start + view->offset};
}

Operands bind_operands(const Graph& graph, std::vector<std::byte*> addresses) {
  Operands operands{{}, {}, std::move(addresses)};
  for (const auto& view : graph.inputs) operands.inputs.push_back(operands.tensor(view));
  for (const View& view : graph.outputs) operands.outputs.push_back(operands.tensor(view));
  return operands;
}

}  // namespace test_ops
