#include "ops/graph/graph.hpp"

#include <algorithm>

#include "ops/graph/operators.hpp"
#include "ops/memory/staging.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Its sizes, from the innermost in memory on.
Shape in_memory_order(const Layout& layout) {
  Shape order{0, 1, 2, 3};
  if (!std::ranges::is_sorted(layout.strides))
    std::ranges::stable_sort(order, {}, [&](int64_t axis) { return layout.strides[axis]; });
  for (int64_t& axis : order) axis = layout.shape[axis];
  return order;
}

}  // namespace

const Graph& Graph::on_device() const {
  return staging ? staging->graph : *this;
}

bool Graph::is_staged(size_t storage) const {
  return staging && (storage >= storages.size() || !staging->pieces_of(storage).empty());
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

View Graph::apply(std::string name, Node node, bool in_place) {
  const Operator& op = *node.op;
  const Layout result = node.infer_result();
  require(!in_place || op.in_place != InPlace::never, "{} does not work in place", op.name);
  const auto cache = op.operand_with(OperandRole::cache);
  const auto destination = op.operand_with(OperandRole::destination);
  if (in_place || op.in_place == InPlace::always || cache) {
    node.output = node.inputs[cache.value_or(0)].value();
  } else if (destination && node.has(*destination)) {
    node.output = node.inputs[*destination].value();
  } else {
    node.output = {add_storage(std::move(name), result.type, in_memory_order(result)).storage,
                   result};
  }
  if (destination) node.inputs.resize(*destination);
  if (op.parts != nullptr) node.parts = op.parts(node);
  return nodes.emplace_back(std::move(node)).output;
}

View Graph::apply(std::string name, const Operator& op, Inputs operands, const Settings& settings) {
  return apply(std::move(name), Node(op, std::move(operands), settings));
}

View Graph::reshape(const View& dense, const Shape& shape) {
  Node& node = nodes.emplace_back(ops::reshape, Inputs{dense}, Settings{{"ne", shape}});
  return node.output = {dense.storage, node.infer_result(), dense.offset};
}

std::string Graph::missing_variant() const {
  for (const Node& node : nodes) {
    if (std::string variant = node.missing_variant(); !variant.empty())
      return as_written ? fmt::format("{} in {}", variant, node.op->name) : variant;
  }
  return {};
}

std::string Graph::uncommon_type() const {
  for (const Node& node : nodes) {
    if (std::string type = node.uncommon_type(); !type.empty()) return type;
  }
  return {};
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
        node.is(ops::mul_mat_id) || (node.is(ops::mul_mat) && whole.rows() == whole.shape[1]);
    return multiplies && node.inputs[0] == View{storage, whole} &&
           node.inputs[1].value().storage != storage;
  };
  return holds_input(storage) && std::ranges::any_of(nodes, reads) &&
         std::ranges::all_of(
             nodes, [&](const Node& node) { return !reads(node) || takes_as_weights(node); });
}

bool Graph::has_whole_weights() const {
  return std::ranges::any_of(inputs, [&](const std::optional<View>& input) {
    return input && holds_whole_weights(input->storage);
  });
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
