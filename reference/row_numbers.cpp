#include "reference/row_numbers.hpp"

#include "ops/require.hpp"
#include "reference/values.hpp"

namespace test_ops {
namespace {

struct Lookup {
  size_t input;
  int64_t rows;
};

std::optional<Lookup> lookup_of(const Node& node) {
  const auto size = [&](size_t input, size_t axis) {
    return node.inputs[input].value().layout.shape[axis];
  };
  if (node.op == "GET_ROWS") return Lookup{1, size(0, 1)};
  if (node.op == "SET_ROWS" || node.op == "GET_ROWS_BACK")
    return Lookup{1, node.output.layout.shape[1]};
  if (node.op == "MUL_MAT_ID") return Lookup{2, size(0, 2)};
  if (node.op == "ADD_ID") return Lookup{2, size(1, 1)};
  if (node.op == "SSM_SCAN") return Lookup{6, size(0, 3)};
  return std::nullopt;
}

}  // namespace

void require_row_numbers_in_range(const Graph& graph, const Sample& sample) {
  for (const Node& node : graph.nodes) {
    const std::optional<Lookup> lookup = lookup_of(node);
    if (!lookup) continue;
    const View& numbers = node.inputs[lookup->input].value();
    if (!graph.holds_input(numbers.storage)) continue;
    for (const double number : read_outputs({sample.operands.tensor(numbers)}, sample.codecs)) {
      require(number >= 0 && number < static_cast<double>(lookup->rows),
              "'{}' holds {}, but must be from 0 to {}", graph.storages[numbers.storage].name,
              number, lookup->rows - 1);
    }
  }
}

}  // namespace test_ops
