#include "backends/ggml/backward.hpp"

#include "ops/graph/operators.hpp"

namespace test_ops::ggml {
namespace {

void check_backward_pass(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    const auto shape = [&](size_t input) { return node.inputs[input].value().layout.shape; };
    refuse_if((node.is(ops::sub) || node.is(ops::div)) && shape(0) != shape(1),
              "ggml has no gradient for a repeated operand of this op");
    refuse_if(node.is(ops::get_rows) && shape(0)[2] * shape(0)[3] > 1,
              "ggml has no gradient for batches of tables");
    refuse_if(node.is(ops::swiglu) && !node.inputs[1],
              "ggml has a gradient only for a split SWIGLU");
    refuse_if(node.is(ops::mul_mat) &&
                  shape(0) != Shape{shape(0)[0], shape(0)[1], shape(1)[2], shape(1)[3]} &&
                  shape(1)[3] > 1,
              "ggml has no gradient for shared weights in four dimensions");
  }
}

std::vector<Tensor*> build_gradients(const NodeSite& site, size_t capacity) {
  Tensor* loss = site.inputs[0];
  site.call<void>("set_loss", loss);
  auto* graph = site.call<ComputeGraph*>("new_graph_custom", site.context, capacity, true);
  site.call<void>("build_forward_expand", graph, loss);
  // The loss is the last node, and the pass starts from its gradient.
  std::vector<Tensor*> given(site.ggml.graph_n_nodes(graph));
  given.back() = site.inputs[1];
  site.call<void>("build_backward_expand", site.context, graph, std::span<Tensor*>(given));
  std::vector<Tensor*> gradients;
  for (Tensor* trained : std::span(site.inputs).subspan(2)) {
    Tensor* gradient = site.call("graph_get_grad", graph, trained);
    // What the loss does not depend on has none.
    gradients.push_back(gradient != nullptr ? gradient
                                            : site.call("scale", site.context, trained, 0.0F));
  }
  return gradients;
}

}  // namespace

void add_both_passes(const Graph& graph, TensorTable& table) {
  check_backward_pass(graph);
  const Node& last = graph.nodes.back();
  for (const auto& trained : std::span(last.inputs).subspan(2))
    table.mark_trained(trained.value().storage);
  for (const Node& node : std::span(graph.nodes).first(graph.nodes.size() - 1)) table.add(node);
  const NodeSite site = table.site_of(last);
  const std::vector<Tensor*> gradients = build_gradients(site, most_tensors(graph));
  // The loss was the last tensor of the forward pass.
  for (Tensor* made = site.inputs[0];
       (made = site.ggml.get_next_tensor(site.context, made)) != nullptr;)
    table.tensors().inner.push_back(made);
  for (size_t i = 0; i < gradients.size(); ++i)
    table.note(last.parts[i],
               site.call("cpy", site.context, gradients[i], table.tensor_of(last.parts[i])));
}

}  // namespace test_ops::ggml
