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

/// Where a formula puts some values, and the type that they are stored as.
struct Piece {
  size_t part;
  const Type* type;
  int64_t row;
  int64_t lane;
};

bool is_far_from_overflow(const BoundedRow& values, const Type& type) {
  const double most = StoredValue(type).format().largest() / 2;
  return std::ranges::all_of(values, [&](const Bounded& x) { return x.size() < most; });
}

class GraphEvaluation {
 public:
  GraphEvaluation(const Graph& graph, const Sample& sample, const Method& method,
                  const RowSink& sink)
      : graph_(graph),
        sample_(sample),
        method_(method),
        sink_(sink),
        kept_(graph.storages.size()),
        settled_(graph.storages.size()) {}

  void run() {
    if (has_gradients(graph_)) trace(graph_.nodes.back());
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      evaluate(index);
      if (graph_.as_written) settle(index);
      for (size_t storage = 0; storage < kept_.size(); ++storage) {
        if (!kept_[storage].empty() && !is_needed_after(index, storage))
          kept_[storage] = BoundedRow();
      }
    }
    BoundedRow values;
    for (const View& output : graph_.outputs) {
      if (is_written_whole(output)) continue;
      const Operand part(output, kept_[output.storage]);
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
      BoundedRow values = operand(gradient.inputs[i], method_.rounding).read_all();
      std::ranges::transform(values, values.begin(), Tape::variable);
      kept_[gradient.inputs[i].value().storage] = std::move(values);
    }
  }

  bool is_overwritten_after(size_t done, size_t storage) const {
    return graph_.as_written &&
           std::ranges::any_of(std::span(graph_.nodes).subspan(done + 1), [&](const Node& node) {
             return node.output.storage == storage && !node.written().empty();
           });
  }

  bool is_written_whole(const View& view) const {
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      if (std::ranges::count(graph_.nodes[index].written(), view) > 0 &&
          !is_overwritten_after(index, view.storage))
        return true;
    }
    return false;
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

  Operand operand(const std::optional<View>& view, const Rounding* rounding) const {
    if (!view) return {};
    if (std::byte* settled = settled_[view->storage])
      return {Tensor{view->layout, settled + view->offset}, sample_.codecs, rounding};
    if (!kept_[view->storage].empty())
      return {*view, kept_[view->storage], method_.of_nodes.empty() ? nullptr : rounding};
    return {sample_.operands.tensor(view), sample_.codecs, rounding};
  }

  /// Once an output is complete, later nodes read it as the backend left it, and are so judged by
  /// their own errors alone. Row numbers stay ours, which follow the backend's where those are
  /// right.
  void settle(size_t done) {
    const size_t storage = graph_.nodes[done].output.storage;
    if (!graph_.holds_output(storage) || graph_.nodes[done].written().empty() ||
        kept_[storage].empty() || is_overwritten_after(done, storage))
      return;
    const Layout& whole = graph_.storages[storage].layout;
    if (sample_.computed != nullptr && !whole.type.integer()) {
      settled_[storage] = sample_.computed->storages[storage];
      return;
    }
    const Tensor own{whole, own_outputs_.emplace_back(whole.extent()).data()};
    Values values(whole.shape[0]);
    for (int64_t row = 0; row < whole.rows(); ++row) {
      std::ranges::transform(std::span(kept_[storage]).subspan(row * values.size(), values.size()),
                             values.begin(), &Bounded::value);
      write_values(sample_.codecs, own, row, values);
    }
    settled_[storage] = own.data;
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
                 ? operand(View{view.storage, whole}, method_.rounding).read_all_exactly()
                 : BoundedRow(whole.elements());
    }
    return {view, StoredValue(view.layout.type).format(),
            is_overwritten_after(writer, view.storage) ? std::nullopt : place_among_outputs(view)};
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
    std::vector<Destination> places;
    for (const View& view : node.written()) places.push_back(destination(view, index));
    if (method_.of_nodes.empty()) {
      return apply(node, method_, [&](const Piece& piece, const BoundedRow& values) {
        write(places[piece.part], *piece.type, piece.row, piece.lane, values);
      });
    }
    // Each method writes the same pieces in the same order, and their bounds are united.
    std::vector<std::pair<Piece, BoundedRow>> pieces;
    for (const Method& method : method_.of_nodes[index]) {
      size_t next = 0;
      apply(node, method, [&](const Piece& piece, const BoundedRow& values) {
        if (next == pieces.size()) pieces.emplace_back(piece, values);
        BoundedRow& united = pieces[next++].second;
        const bool narrowed = method.output != f32_format && !piece.type->integer();
        for (size_t i = 0; i < values.size(); ++i)
          united[i] =
              either(united[i], narrowed ? rounded_to(values[i], method.output) : values[i]);
      });
    }
    for (const auto& [piece, values] : pieces)
      write(places[piece.part], *piece.type, piece.row, piece.lane, values);
  }

  template <typename Take>
  void apply(const Node& node, const Method& method, Take take) {
    static const Type plain{};
    const Type& type = node.output.layout.type;
    const bool stays_unrounded = allows_for_storing(node);
    std::vector<Operand> inputs;
    for (const auto& view : node.inputs) inputs.push_back(operand(view, method.rounding));
    BoundedRow copied;
    // Earlier nodes make a written graph's operands, so those are neither exact nor independent.
    const Sample unshaped{{}, sample_.codecs, {Profile::capture}};
    const Evaluation evaluation{
        node,
        std::move(inputs),
        node.output.layout,
        method.rounding,
        [&](int64_t row, const BoundedRow& values) {
          const bool as_it_is = stays_unrounded && is_far_from_overflow(values, type);
          take({0, as_it_is ? &plain : &type, row, 0}, values);
        },
        [&](int64_t row, int64_t lane, const Operand& source, int64_t source_row) {
          source.read_exactly(source_row, copied);
          take({0, type.quantized() ? &plain : &type, row, lane}, copied);
        },
        [&](size_t part, int64_t row, const BoundedRow& values) {
          take({part, &node.parts[part].layout.type, row, 0}, values);
        },
        method,
        graph_.as_written ? unshaped : sample_,
        answer_in(node.output.storage)};
    const auto replaced = method.replaced.find(node.op);
    (replaced == method.replaced.end() ? formula_of(node.op) : replaced->second)(evaluation);
  }

  const Graph& graph_;
  const Sample& sample_;
  const Method& method_;
  const RowSink& sink_;
  /// The bounds of each storage that has been written, while something still reads it.
  std::vector<BoundedRow> kept_;
  /// For each storage, where later nodes read it if it is a complete output; otherwise null.
  std::vector<std::byte*> settled_;
  std::vector<std::vector<std::byte>> own_outputs_;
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
