#include "ops/cases/parameters.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {

double elementwise_work(const Shape& shape) {
  return 200 * static_cast<double>((shape[0] + 4) * shape[1] * shape[2] * shape[3]);
}

double elementwise_work(const Graph& graph) {
  double work = 0;
  for (const Storage& storage : graph.storages) work += elementwise_work(storage.layout.shape) / 2;
  return work;
}

std::string unless_one_of(const Type& type, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, type.name) > 0 ? "" : type.name + " tensors";
}

Settings settings_for(const Operator& op, const Fields& keys) {
  Settings settings;
  for (const Attribute& attribute : op.attributes) {
    const auto key = std::ranges::find(keys, attribute.name, &Field::name);
    if (key != keys.end()) settings.push_back({attribute.name, value_of(*key)});
  }
  return settings;
}

Graph dense_inputs(const Operator& op, std::initializer_list<DenseInput> inputs) {
  Graph graph;
  for (const auto& [type, shape] : inputs)
    graph.add_input(std::string(op.operands[graph.inputs.size()].name), type, shape);
  return graph;
}

void misalign(Graph& graph, size_t input, int64_t elements) {
  if (elements == 0) return;
  View& view = graph.inputs[input].value();
  const Type& type = view.layout.type;
  require_counts("an offset", {elements});
  require_whole_blocks(type, elements);
  graph.storages[view.storage].layout =
      Layout::dense(type, {view.layout.elements() + elements, 1, 1, 1});
  view.offset = type.bytes(elements);
}

Graph with_single_node(const Operator& op, Graph graph, const Fields& keys,
                       const Settings& others) {
  Settings settings = settings_for(op, keys);
  settings.insert(settings.end(), others.begin(), others.end());
  const auto in_place = std::ranges::find(keys, "inplace", &Field::name);
  graph.apply("out", {op, graph.inputs, settings},
              in_place != keys.end() && in_place->number() != 0);
  graph.outputs = graph.nodes[0].written();
  return graph;
}

}  // namespace test_ops
