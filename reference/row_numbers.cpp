#include "reference/row_numbers.hpp"

#include "ops/require.hpp"
#include "reference/values.hpp"

namespace test_ops {

void require_row_numbers_in_range(const Graph& graph, const Sample& sample) {
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.op->operands.size(); ++i) {
      if (!node.has(i) || node.op->operands[i].role < OperandRole::row_numbers) continue;
      const View& numbers = node.inputs[i].value();
      if (!graph.holds_input(numbers.storage)) continue;
      const int64_t rows = node.bound(i);
      const double least = node.takes_negatives(i) ? -1 : 0;
      for (const double number : read_outputs({sample.operands.tensor(numbers)}, sample.codecs)) {
        require(number >= least && number < static_cast<double>(rows),
                "'{}' holds {}, but must be from {} to {}", graph.storages[numbers.storage].name,
                number, least, rows - 1);
      }
    }
  }
}

}  // namespace test_ops
