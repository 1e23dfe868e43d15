#include "tolerances/rules/layout_facts.hpp"

#include <algorithm>
#include "ops/graph/operators.hpp"

namespace test_ops {

const std::vector<std::string>& layout_fact_names() {
  static const std::vector<std::string> names = {
      "src0.contiguous", "src0.transposed", "src0.weights",    "src0.row_gaps",  "src0.one_block",
      "src1.row_gaps",   "src1.contiguous", "src1.transposed", "dst.contiguous", "dst.transposed",
      "dst.scaled",      "graph",           "graph.reused"};
  return names;
}

std::optional<bool> layout_fact(std::string_view name, const Graph& graph, const Node& node) {
  if (name == "graph") return graph.as_written;
  if (name == "graph.reused") return graph.reuses_memory;
  if (name == "dst.scaled") {
    return std::ranges::any_of(graph.nodes, [&](const Node& reader) {
      return reader.is(ops::mul) && reader.reads(node.output.storage) &&
             (reader.layout(0).elements() == 1 || reader.layout(1).elements() == 1);
    });
  }
  std::optional<View> view = node.output;
  if (name.starts_with("src")) {
    const size_t input = name[3] - '0';
    view = input < node.inputs.size() ? node.inputs[input] : std::nullopt;
  }
  if (!view) return std::nullopt;
  if (name.ends_with("weights")) return graph.holds_whole_weights(view->storage);
  const Layout& layout = view->layout;
  if (name.ends_with("one_block")) return layout.shape[0] == layout.type.block_size;
  if (name.ends_with("row_gaps"))
    return layout.shape[1] > 1 && layout.strides[1] != layout.type.bytes(layout.shape[0]);
  return name.ends_with("contiguous") ? layout.is_dense()
                                      : layout.strides[0] != layout.type.block_bytes;
}

}  // namespace test_ops
