#include "reference/evaluate.hpp"

#include <algorithm>

#include "ops/graph/gradient.hpp"
#include "reference/bounded/tape.hpp"

namespace test_ops {
namespace {

/// A view that a node writes, and where its rows go.
struct Destination {
  View view;
  FloatFormat format;
  /// Where it starts among the outputs' elements, if it is an output.
  std::optional<int64_t> first;
};

class GraphEvaluation {
 public:
  GraphEvaluation(const Graph& graph, const Sample& sample, const Method& method,
                  const RowSink& sink)
      : graph_(graph),
        sample_(sample),
        method_(method),
        sink_(sink),
        kept_(graph.storages.size()) {}

  void run() {
    if (graph_.nodes.back().op == gradient_node) trace(graph_.nodes.back());
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      evaluate(index);
      for (size_t storage = 0; storage < kept_.size(); ++storage) {
        if (!kept_[storage].empty() && !is_needed_after(index, storage))
          kept_[storage] = BoundedRow();
      }
    }
    BoundedRow values;
    for (const View& output : graph_.outputs) {
      if (is_written_whole(output)) continue;
      const Operand part = operand(output);
      const int64_t first = place_among_outputs(output).value();
      for (int64_t row = 0; row < part.rows(); ++row) {
        part.read_exactly(row, values);
        sink_(part.type(), first + row * part.shape()[0], values);
      }
    }
  }

 private:
  void trace(const Node& gradient) {
    tape_.emplace();
    for (size_t i = 2; i < gradient.inputs.size(); ++i) {
      BoundedRow values = operand(gradient.inputs[i]).read_all();
      std::ranges::transform(values, values.begin(), Tape::variable);
      kept_[gradient.inputs[i].value().storage] = std::move(values);
    }
  }

  bool is_written_whole(const View& view) const {
    return std::ranges::any_of(graph_.nodes, [&](const Node& node) {
      return std::ranges::count(node.written(), view) > 0;
    });
  }

  bool is_needed_after(size_t done, size_t storage) const {
    const auto lies_there = [&](const std::optional<View>& view) {
      return view && view->storage == storage;
    };
    return std::ranges::any_of(std::span(graph_.nodes).subspan(done + 1),
                               [&](const Node& reader) {
                                 return std::ranges::any_of(reader.inputs, lies_there);
                               }) ||
           std::ranges::any_of(graph_.outputs, [&](const View& output) {
             return output.storage == storage && !is_written_whole(output);
           });
  }

  Operand operand(const std::optional<View>& view) const {
    if (!view) return {};
    if (!kept_[view->storage].empty()) return {*view, kept_[view->storage]};
    return {sample_.operands.tensor(view), sample_.codecs, method_.rounding};
  }

  std::optional<int64_t> place_among_outputs(const View& view) const {
    int64_t first = 0;
    for (const View& output : graph_.outputs) {
      if (output == view) return first;
      first += output.layout.elements();
    }
    return std::nullopt;
  }

  std::span<const double> answer_in(size_t storage) const {
    const auto output = std::ranges::find(graph_.outputs, storage, &View::storage);
    if (method_.answer == nullptr || output == graph_.outputs.end()) return {};
    return std::span(*method_.answer)
        .subspan(place_among_outputs(*output).value(), output->layout.elements());
  }

  Destination destination(const View& view, size_t writer) {
    BoundedRow& kept = kept_[view.storage];
    if (kept.empty() && is_needed_after(writer, view.storage)) {
      const Layout& whole = graph_.storages[view.storage].layout;
      kept = graph_.holds_input(view.storage)
                 ? operand(View{view.storage, whole}).read_all_exactly()
                 : BoundedRow(whole.elements());
    }
    return {view, StoredValue(view.layout.type).format(), place_among_outputs(view)};
  }

  void write(const Destination& to, const Type& type, int64_t row, int64_t lane,
             const BoundedRow& values) {
    if (to.first) sink_(type, *to.first + row * to.view.layout.shape[0] + lane, values);
    BoundedRow& kept = kept_[to.view.storage];
    if (kept.empty()) return;
    const auto [first, step] = place_in_storage(to.view, row);
    // A fused kernel need not round what it does not store.
    for (const Bounded& x : values)
      kept[first + step * lane++] = to.format == f32_format ? x : rounded_to(x, to.format);
  }

  void evaluate(size_t index) {
    const Node& node = graph_.nodes[index];
    const Type& type = node.output.layout.type;
    std::vector<Operand> inputs;
    for (const auto& view : node.inputs) inputs.push_back(operand(view));
    std::vector<Destination> places;
    for (const View& view : node.written()) places.push_back(destination(view, index));
    BoundedRow copied;
    const Evaluation evaluation{
        node,
        std::move(inputs),
        node.output.layout,
        method_.rounding,
        [&](int64_t row, const BoundedRow& values) { write(places[0], type, row, 0, values); },
        [&](int64_t row, int64_t lane, const Operand& source, int64_t source_row) {
          source.read_exactly(source_row, copied);
          write(places[0], type.quantized() ? Type{} : type, row, lane, copied);
        },
        [&](size_t part, int64_t row, const BoundedRow& values) {
          write(places[part], places[part].view.layout.type, row, 0, values);
        },
        method_,
        sample_,
        answer_in(node.output.storage)};
    const auto replaced = method_.replaced.find(node.op);
    (replaced == method_.replaced.end() ? formula_of(node.op) : replaced->second)(evaluation);
  }

  const Graph& graph_;
  const Sample& sample_;
  const Method& method_;
  const RowSink& sink_;
  /// The bounds of each storage that has been written, while something still reads it.
  std::vector<BoundedRow> kept_;
  std::optional<Tape> tape_;
};

}  // namespace

void evaluate_graph(const Graph& graph, const Sample& sample, const Method& method,
                    const RowSink& sink) {
  GraphEvaluation(graph, sample, method, sink).run();
}

Values evaluate_outputs(const Graph& graph, const Sample& sample, const Method& method) {
  Values outputs(graph.output_elements());
  evaluate_graph(
      graph, sample, method, [&](const Type& type, int64_t first, const BoundedRow& row) {
        std::ranges::transform(row, outputs.begin() + first, StoredValue(type), &Bounded::value);
      });
  return outputs;
}

}  // namespace test_ops
