#include "backends/ggml/peer/opaque_case.hpp"

#include "backends/ggml/import/import.hpp"
#include "backends/ggml/nodes/opaque.hpp"
#include "ops/cases/describe.hpp"

namespace test_ops::ggml::peer {

Graph OpaqueCase::graph() const {
  Graph result{.storages = {}, .inputs = {}, .nodes = {}, .outputs = {}, .as_written = true};
  std::vector<View> views;
  for (const SeenTensor& seen : test->tensors) {
    const int index = static_cast<int>(views.size());
    if (seen.owner == index)
      result.storages.push_back({name_at(test->tensors, index), seen.layout(), seen.is_weight});
    const size_t storage =
        seen.owner == index ? result.storages.size() - 1 : views[seen.owner].storage;
    const View view = views.emplace_back(View{storage, seen.layout(), seen.owner_offset});
    if (seen.visible) result.outputs.push_back(view);
    if (seen.role == SeenTensor::Role::operand) {
      result.inputs.emplace_back(view);
      continue;
    }
    Inputs sources;
    for (const int source : seen.sources)
      sources.push_back(source == absent ? std::nullopt : std::optional(views[source]));
    result.nodes.emplace_back(opaque_node(seen, std::move(sources))).output = view;
  }
  return result;
}

void OpaqueCase::generate(const Sample& sample) {
  for (size_t i = 0; i < sample.operands.inputs.size(); ++i) {
    const auto& given = sample.compared->before.inputs[i];
    std::copy_n(given.data, given.extent(), sample.input(i).data);
  }
}

Case opaque_case(std::shared_ptr<const Test> test) {
  static const std::unique_ptr<const Recipe> recipe = describe(Family::graph, OpaqueCase{});
  return {*recipe, OpaqueCase{std::move(test)}};
}

}  // namespace test_ops::ggml::peer
