#include "reference/evaluate.hpp"

#include <algorithm>
#include <set>

#include "ops/graph/gradient.hpp"
#include "reference/bounded/tape.hpp"
#include "reference/storage_values.hpp"

namespace test_ops {
namespace {

/// Where a formula puts some values, and the type that they are stored as.
struct Piece {
  size_t part;
  const Type* type;
  int64_t row;
  int64_t lane;
};

using PieceSink = std::function<void(const Piece&, const BoundedRow&)>;

bool is_far_from_overflow(const BoundedRow& values, const Type& type) {
  const double most = StoredValue(type).format().largest() / 2;
  return std::ranges::all_of(values, [&](const Bounded& x) { return x.size() < most; });
}

/// No format has trouble with such a zero, as that of a masked weight.
bool is_zero_in_f32(const Bounded& x) {
  return x.value == 0 && x.size() <= 2 * f32_format.smallest_normal;
}

/// Lets the floats that pass through round to a format, whatever their type.
PieceSink narrowing_to(const FloatFormat& format, const PieceSink& take) {
  if (format == f32_format) return take;
  return [&format, &take](const Piece& piece, BoundedRow values) {
    if (!piece.type->integer() && !piece.type->quantized()) {
      for (Bounded& value : values)
        value = is_zero_in_f32(value) ? value : rounded_to(value, format);
    }
    take(piece, values);
  };
}

/// Joins short rows that follow each other, since a sink spends more on a call than on them.
class JoiningSink {
 public:
  explicit JoiningSink(const RowSink& sink) : sink_(sink) {}

  void add(const Type& type, int64_t first, const BoundedRow& values) {
    constexpr size_t long_enough = 256;
    const bool is_short = values.size() < long_enough / 8 && !type.quantized();
    if (!is_short || &type != type_ || first != first_ + std::ssize(held_) ||
        held_.size() >= long_enough)
      flush();
    if (!is_short) return sink_(type, first, values);
    if (held_.empty()) std::tie(type_, first_) = std::pair(&type, first);
    held_.insert(held_.end(), values.begin(), values.end());
  }

  /// Call it while the last type still exists.
  void flush() {
    if (!held_.empty()) sink_(*type_, first_, held_);
    held_.clear();
  }

 private:
  const RowSink& sink_;
  const Type* type_ = nullptr;
  int64_t first_ = 0;
  BoundedRow held_;
};

class GraphEvaluation {
 public:
  GraphEvaluation(const Graph& graph, const Sample& sample, const RowSink& sink)
      : graph_(graph),
        sink_(sink),
        storages_(graph, sample),
        data_{{}, sample.codecs, sample.draw},
        drawn_(sample.draw.profile) {}

  void run(const NodeMethods& methods) {
    std::optional<Tape> tape;
    if (has_gradients(graph_)) {
      tape.emplace();
      for (const auto& trained : std::span(graph_.nodes.back().inputs).subspan(2))
        storages_.trace(trained.value(), methods[0][0].rounding);
    }
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      evaluate(index, methods[index]);
      storages_.release(index);
    }
    for (const View& output : graph_.outputs) {
      if (!storages_.is_written_whole(output)) hand_over(output);
    }
  }

 private:
  /// Where a view starts among the outputs' elements, if it is an output.
  std::optional<int64_t> first_among_outputs(const View& view) const {
    int64_t first = 0;
    for (const View& output : graph_.outputs) {
      if (output == view) return first;
      first += output.layout.elements();
    }
    return std::nullopt;
  }

  void hand_over(const View& output) {
    const Operand bounds = storages_.bounds_of(output);
    const int64_t first = first_among_outputs(output).value();
    BoundedRow values;
    for (int64_t row = 0; row < bounds.rows(); ++row) {
      bounds.read_exactly(row, values);
      sink_.add(bounds.type(), first + row * bounds.shape()[0], values);
    }
    sink_.flush();
  }

  std::span<const double> answer_in(const Method& method, size_t storage) const {
    const auto output = std::ranges::find(graph_.outputs, storage, &View::storage);
    if (method.answer == nullptr || output == graph_.outputs.end()) return {};
    return std::span(*method.answer)
        .subspan(first_among_outputs(*output).value(), output->layout.elements());
  }

  void evaluate(size_t index, const std::vector<Method>& methods) {
    const Node& node = graph_.nodes[index];
    const std::vector<View> parts = node.written();
    if (parts.empty()) return;
    data_.draw.profile = profile_of_operands(graph_, index, drawn_);
    std::vector<std::optional<int64_t>> firsts;
    for (const View& part : parts) {
      storages_.prepare(part.storage, index, methods[0].rounding);
      firsts.push_back(storages_.is_overwritten_after(index, part.storage)
                           ? std::nullopt
                           : first_among_outputs(part));
    }
    apply_each(node, methods, [&](const Piece& piece, const BoundedRow& values) {
      const View& part = parts[piece.part];
      if (const auto first = firsts[piece.part])
        sink_.add(*piece.type, *first + piece.row * part.layout.shape[0] + piece.lane, values);
      storages_.write(part, piece.row, piece.lane, values);
    });
    sink_.flush();
    if (!graph_.as_written) return;
    for (const View& part : parts) storages_.settle(part.storage, index);
  }

  /// Each method writes the same pieces in the same order, and their bounds are united.
  void apply_each(const Node& node, const std::vector<Method>& methods, const PieceSink& take) {
    if (methods.size() == 1) return apply(node, methods[0], take);
    std::vector<std::pair<Piece, BoundedRow>> pieces;
    for (const Method& method : methods) {
      size_t next = 0;
      apply(node, method, [&](const Piece& piece, const BoundedRow& values) {
        if (next == pieces.size()) pieces.emplace_back(piece, values);
        BoundedRow& united = pieces[next++].second;
        for (size_t i = 0; i < values.size(); ++i) united[i] = either(united[i], values[i]);
      });
    }
    for (const auto& [piece, values] : pieces) take(piece, values);
  }

  void apply(const Node& node, const Method& method, const PieceSink& sink) {
    static const Type plain{};
    const PieceSink take = narrowing_to(method.output, sink);
    const Type& type = node.output.layout.type;
    const bool stays_unrounded = allows_for_storing(node);
    std::vector<Operand> inputs;
    for (const auto& view : node.inputs) inputs.push_back(storages_.operand(view, method.rounding));
    BoundedRow copied;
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
        data_,
        answer_in(method, node.output.storage)};
    const auto replaced = method.replaced.find(node.op);
    (replaced == method.replaced.end() ? formula_of(*node.op) : replaced->second)(evaluation);
  }

  const Graph& graph_;
  JoiningSink sink_;
  StorageValues storages_;
  /// What the present node's formula knows of the sample: its codecs, and the kind of its data.
  Sample data_;
  Profile drawn_;
};

}  // namespace

Profile profile_of_operands(const Graph& graph, size_t node, Profile drawn) {
  if (!graph.as_written) return drawn;
  std::set<size_t> seen;
  const auto is_independent = [&](const std::optional<View>& operand) {
    return !operand ||
           (seen.insert(operand->storage).second &&
            std::ranges::none_of(std::span(graph.nodes).first(node), [&](const Node& earlier) {
              return earlier.writes(operand->storage);
            }));
  };
  return drawn == Profile::uniform && std::ranges::all_of(graph.nodes[node].inputs, is_independent)
             ? drawn
             : Profile::capture;
}

void evaluate_graph(const Graph& graph, const Sample& sample, const NodeMethods& methods,
                    const RowSink& sink) {
  GraphEvaluation(graph, sample, sink).run(methods);
}

Values evaluate_outputs(const Graph& graph, const Sample& sample, const Method& method) {
  Values outputs(graph.output_elements());
  evaluate_graph(graph, sample, NodeMethods(graph.nodes.size(), {method}),
                 [&](const Type& type, int64_t first, const BoundedRow& row) {
                   std::ranges::transform(row, outputs.begin() + first, StoredValue(type),
                                          &Bounded::value);
                 });
  return outputs;
}

}  // namespace test_ops
