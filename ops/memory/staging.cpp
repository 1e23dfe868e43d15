#include "ops/memory/staging.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/graph/operators.hpp"
#include "ops/memory/restriding.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Whether copies of these bytes, end to end, only lengthen the layout's outermost dimension.
bool repeats_with(const Layout& layout, int64_t bytes) {
  const size_t axis = outermost_axis(layout.shape);
  return layout.strides[axis] * layout.shape[axis] / (axis == 0 ? layout.type.block_size : 1) ==
         bytes;
}

Shape lengthened(Shape shape, int64_t copies) {
  int64_t& size = shape[outermost_axis(shape)];
  size = checked_product({size, copies});
  return shape;
}

Layout lengthened(Layout layout, int64_t copies) {
  for (size_t axis = outermost_axis(layout.shape) + 1; axis < layout.shape.size(); ++axis)
    layout.strides[axis] = checked_product({layout.strides[axis], copies});
  layout.shape = lengthened(layout.shape, copies);
  return layout;
}

}  // namespace

std::vector<Staging::Piece> Staging::pieces_of(size_t storage) const {
  std::vector<Piece> own = pieces;
  std::erase_if(own, [&](const Piece& piece) { return piece.storage != storage; });
  return own;
}

int64_t Staging::touched_bytes() const {
  int64_t bytes = 0;
  for (const Piece& piece : pieces) bytes += piece.bytes * piece.copies;
  return bytes;
}

void add_rival(Graph& graph) {
  graph.staging =
      std::make_shared<const Staging>(Staging{.graph = graph, .rounds = 4, .has_rival = true});
}

void put_writer_before(Graph& graph, const View& input) {
  require(graph.holds_input(input.storage), "only an input can have a writer");
  const Layout& whole = graph.storages[input.storage].layout;
  require(whole.type == Type{} && !graph.holds_whole_weights(input.storage),
          "only activations in f32 can have a writer");
  require(input.layout.is_dense() && input.layout.extent() == whole.extent(),
          "the tensor must be dense, and fill its memory");
  // A backend that records graphs replays them from the third run on, with no pause between nodes.
  Staging staging = graph.staging ? *graph.staging : Staging{.graph = graph, .rounds = 4};
  Graph& device = staging.graph;
  std::vector<Node> readers = std::exchange(device.nodes, {});
  // A plain copy would be no kernel, and arithmetic would lose denormals.
  const size_t copy = device
                          .apply(graph.storages[input.storage].name + " as written", ops::repeat,
                                 {View{input.storage, whole}}, {{"nr", Shape{1, 1, 1, 1}}})
                          .storage;
  const auto move_to_copy = [&](View& view) {
    if (view.storage == input.storage) view.storage = copy;
  };
  for (Node& node : readers) {
    for (std::optional<View>& view : node.inputs) {
      if (view) move_to_copy(*view);
    }
    move_to_copy(node.output);
    std::ranges::for_each(node.parts, move_to_copy);
    device.nodes.push_back(std::move(node));
  }
  std::ranges::for_each(device.outputs, move_to_copy);
  if (device.holds_output(copy))
    staging.pieces.push_back({copy, 0, 0, whole.extent(), 1, input.storage});
  graph.staging = std::make_shared<const Staging>(std::move(staging));
}

void compute_activations(Graph& graph) {
  for (size_t storage = 0; storage < graph.storages.size(); ++storage) {
    if (graph.holds_input(storage)) graph.storages[storage].outlives_graph = true;
  }
  for (size_t storage = 0; storage < graph.storages.size(); ++storage) {
    const Layout& layout = graph.storages[storage].layout;
    // A later input of one row is a parameter, such as a bias.
    if (graph.holds_input(storage) && !graph.holds_output(storage) && layout.type == Type{} &&
        !graph.holds_whole_weights(storage) && (storage == 0 || layout.rows() > 1))
      put_writer_before(graph, {storage, layout});
  }
}

void spread_past(Graph& graph, const View& view, int64_t element) {
  const auto& [type, shape, strides] = view.layout;
  const size_t axis = outermost_axis(shape);
  require(axis > 0, "the tensor must have several rows");
  Layout one = view.layout;
  one.shape[axis] = 1;
  require(one.is_dense(), "each slice of the tensor's outermost dimension must be dense");
  const int64_t reach = std::max(type.bytes(element), 2 * narrow_offset_end);
  // Whole steps of the next dimension in, which keep the alignment of a dense tensor. An odd count
  // of them keeps an offset that has wrapped around from meeting another slice.
  const int64_t step = Layout::dense(type, shape).strides[axis - 1];
  const int64_t unit = 256 / std::gcd<int64_t>(step, 256);
  const int64_t units = (reach / (shape[axis] - 1) / (unit * step) + 1) | 1;
  const int64_t slice = one.extent();
  require(units * unit * step > slice, "the tensor is that large already");
  Spacing spacing;
  spacing.gaps[axis - 1] = units * unit - slice / step;
  Staging staging{graph};
  respace(staging.graph, view, spacing);
  for (int64_t i = 0; i < shape[axis]; ++i)
    staging.pieces.push_back(
        {view.storage, view.offset + i * strides[axis], i * units * unit * step, slice});
  graph.staging = std::make_shared<const Staging>(std::move(staging));
}

Staging with_copies(const Graph& graph, unsigned chosen, int64_t copies) {
  const Node& node = graph.nodes[0];
  Staging staging{.graph = graph, .copies = copies, .repeated = chosen};
  Graph& device = staging.graph;
  device.nodes.clear();
  device.staging.reset();
  const bool has_own_result = !graph.holds_input(node.output.storage);
  if (has_own_result) device.storages.pop_back();
  for (size_t storage = 0; storage < device.storages.size(); ++storage) {
    if ((chosen >> storage & 1) == 0) continue;
    Layout& whole = device.storages[storage].layout;
    staging.pieces.push_back({storage, 0, 0, whole.extent(), copies});
    for (std::optional<View>& input : device.inputs) {
      if (!input || input->storage != storage) continue;
      require(repeats_with(input->layout, whole.extent()), "an input has gaps at its end");
      input->layout = lengthened(input->layout, copies);
    }
    whole = Layout::dense(whole.type, lengthened(whole.shape, copies));
  }
  Node larger = node;
  std::copy_n(device.inputs.begin(), std::min(device.inputs.size(), larger.inputs.size()),
              larger.inputs.begin());
  device.apply(graph.storages.back().name, std::move(larger), node.in_place());
  device.outputs = device.nodes[0].written();
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const View& own = graph.outputs[i];
    const View& large = device.outputs.at(i);
    require(large.storage == own.storage && large.layout.lies_like(lengthened(own.layout, copies)),
            "its result does not grow with it");
    if (!has_own_result) continue;
    require(repeats_with(own.layout, own.layout.extent()), "its result has gaps");
    staging.pieces.push_back({own.storage, own.offset, large.offset, own.layout.extent(), copies});
  }
  return staging;
}

void repeat_past(Graph& graph, const View& view, int64_t element) {
  require(graph.nodes.size() == 1, "it takes only a single op");
  require(graph.output_elements() > 0, "its result is empty");
  const int64_t copies = element / view.layout.elements() + 2;
  // With as many inputs as it can: one that stayed short would be shared out otherwise.
  const size_t inputs =
      graph.storages.size() - (graph.holds_input(graph.storages.size() - 1) ? 0 : 1);
  std::vector<unsigned> choices((1U << inputs) - 1);
  std::iota(choices.begin(), choices.end(), 1U);
  // But a million experts for a million tokens would take for ever.
  const Node& node = graph.nodes[0];
  const bool picks_weights = inputs > 1 && node.op->operands.back().holds_integers() &&
                             node.op->operands.front().role == OperandRole::weights;
  const unsigned kept_short = picks_weights ? 1U << node.inputs[0].value().storage : 0;
  std::ranges::stable_sort(choices, std::greater(), [&](unsigned chosen) {
    return std::pair((chosen & kept_short) == 0, std::popcount(chosen));
  });
  std::string complaint = "this op has no input";
  for (const unsigned chosen : choices) {
    if (view.storage < inputs && (chosen >> view.storage & 1) == 0) continue;
    try {
      graph.staging = std::make_shared<const Staging>(with_copies(graph, chosen, copies));
      return;
    } catch (const std::invalid_argument& error) {
      complaint = error.what();
    }
  }
  require(false, "{}", complaint);
}

int64_t device_memory_need(const Graph& graph) {
  const int64_t bytes = graph.on_device().bytes();
  return bytes + bytes / 4 + (graph.staging ? graph.staging->touched_bytes() / 2 : 0);
}

int64_t margin_before(const Type& type, int64_t bytes) {
  return bytes <= narrow_offset_end ? 0
                                    : std::max(type.bytes(narrow_offset_end), narrow_offset_end);
}

int64_t margin_bytes(const Graph& graph) {
  int64_t bytes = 0;
  for (size_t storage = 0; storage < graph.storages.size(); ++storage) {
    const Layout& layout = graph.on_device().storages[storage].layout;
    if (graph.is_staged(storage)) bytes += margin_before(layout.type, layout.extent());
  }
  return bytes;
}

size_t outermost_axis(const Shape& shape) {
  size_t axis = shape.size() - 1;
  while (axis > 0 && shape[axis] == 1) --axis;
  return axis;
}

}  // namespace test_ops
