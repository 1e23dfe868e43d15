#include "reference/evaluate.hpp"

#include <algorithm>

#include "reference/values.hpp"

namespace test_ops {
namespace {

class GraphEvaluation {
 public:
  GraphEvaluation(const Graph& graph, const Sample& sample, const Rounding* rounding,
                  const RowSink& sink)
      : graph_(graph),
        sample_(sample),
        rounding_(rounding),
        sink_(sink),
        results_(graph.nodes.size()) {}

  void run() {
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      evaluate(index);
      for (size_t earlier = 0; earlier < index; ++earlier) {
        if (!is_read_after(earlier, index)) results_[earlier] = BoundedRow();
      }
    }
  }

 private:
  bool is_read_after(size_t writer, size_t done) const {
    return std::any_of(graph_.nodes.begin() + static_cast<ptrdiff_t>(done) + 1, graph_.nodes.end(),
                       [&](const Node& reader) {
                         return std::ranges::count(reader.inputs, graph_.nodes[writer].output) > 0;
                       });
  }

  Operand operand(const std::optional<View>& view, size_t reader) const {
    if (!view) return {};
    for (size_t writer = reader; writer-- > 0;) {
      if (graph_.nodes[writer].output == *view) return {view->layout, results_[writer]};
    }
    if (!graph_.holds_input(view->storage))
      throw std::logic_error("a node reads a part of an intermediate");
    return {sample_.operands.tensor(view), sample_.codecs, rounding_};
  }

  /// Where the view starts among the outputs' elements, if it is an output.
  std::optional<int64_t> place_among_outputs(const View& view) const {
    int64_t first = 0;
    for (const View& output : graph_.outputs) {
      if (output == view) return first;
      first += output.layout.elements();
    }
    return std::nullopt;
  }

  void evaluate(size_t index) {
    const Node& node = graph_.nodes[index];
    const Layout& layout = node.output.layout;
    const std::optional<int64_t> first = place_among_outputs(node.output);
    const FloatFormat format = StoredValue(layout.type).format();
    BoundedRow& kept = results_[index];
    kept.resize(is_read_after(index, index) ? layout.elements() : 0);

    const auto write_as = [&](const Type& type, int64_t row, const BoundedRow& values) {
      const int64_t start = row * layout.shape[0];
      if (first) sink_(type, *first + start, values);
      if (kept.empty()) return;
      // A fused kernel need not round what it does not store.
      std::ranges::transform(values, kept.begin() + start, [&](const Bounded& x) {
        return format == f32_format ? x : rounded_to(x, format);
      });
    };
    const auto write = [&](int64_t row, const BoundedRow& values) {
      write_as(layout.type, row, values);
    };
    BoundedRow copied;
    const auto copy = [&](int64_t row, const Operand& source, int64_t source_row) {
      source.read_exactly(source_row, copied);
      write_as(layout.type.quantized() ? Type{} : layout.type, row, copied);
    };
    Evaluation evaluation{node, {}, layout, rounding_, write, copy};
    for (const auto& view : node.inputs) evaluation.inputs.push_back(operand(view, index));
    formula_of(node.op)(evaluation);
  }

  const Graph& graph_;
  const Sample& sample_;
  const Rounding* rounding_;
  const RowSink& sink_;
  /// For each node, while a later one reads it.
  std::vector<BoundedRow> results_;
};

}  // namespace

void evaluate_graph(const Graph& graph, const Sample& sample, const Rounding* rounding,
                    const RowSink& sink) {
  GraphEvaluation(graph, sample, rounding, sink).run();
}

}  // namespace test_ops
