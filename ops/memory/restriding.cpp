#include "ops/memory/restriding.hpp"

#include <algorithm>

#include "ops/composite/views.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Returns whether it lay in that storage.
bool replace_view(View& own, const View& from, const View& to) {
  if (own.storage != from.storage) return false;
  require(own == from, "the tensor shares its memory with another");
  own = to;
  return true;
}

void replace_in_node(Node& node, const View& from, const View& to) {
  const Layout result = node.infer_result();
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    std::optional<View>& input = node.inputs[i];
    if (!input || !replace_view(*input, from, to)) continue;
    const OperandSchema& operand = node.op->operands.at(i);
    with_context(operand.name, [&] { require_strides(to.layout, operand.strides); });
  }
  const bool lies_there = replace_view(node.output, from, to);
  require(!lies_there || node.reads(to.storage) || node.op->operand_with(OperandRole::destination),
          "{} chooses the memory of its result", node.op->name);
  require(lies_there || node.infer_result() == result, "it would change the layout of the result");
  if (node.op->parts != nullptr) node.parts = node.op->parts(node);
}

/// Tiled kernels read past the end of a row and multiply by zero, so gaps must hold valid blocks.
void fill_with_first_block(const Tensor& from, std::byte* storage, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += from.type.block_bytes)
    std::copy_n(from.data, from.type.block_bytes, storage + at);
}

void copy_elements(const Tensor& from, const Tensor& to) {
  const int64_t size = from.type.block_bytes;
  const int64_t blocks = from.shape[0] / from.type.block_size;
  const int64_t together = from.strides[0] == size && to.strides[0] == size ? blocks : 1;
  for (int64_t row = 0; row < from.rows(); ++row) {
    const std::byte* source = from.row(row);
    std::byte* target = to.row(row);
    for (int64_t block = 0; block < blocks; block += together)
      std::copy_n(source + block * from.strides[0], together * size,
                  target + block * to.strides[0]);
  }
}

}  // namespace

void respace(Graph& graph, View view, const Spacing& spacing) {
  const Type& type = view.layout.type;
  require(!type.quantized() || (spacing.order[0] == 0 && spacing.step == 1),
          "the blocks of a row must be contiguous");
  View moved{view.storage, view.layout, spacing.lead * type.block_bytes};
  int64_t blocks = spacing.step;
  for (size_t i = 0; i < spacing.order.size(); ++i) {
    const int64_t axis = spacing.order[i];
    moved.layout.strides[axis] = blocks * type.block_bytes;
    const int64_t size = view.layout.shape[axis] / (axis == 0 ? type.block_size : 1);
    blocks = checked_product({blocks, size + spacing.gaps[i]});
  }
  const int64_t needed = (moved.offset + moved.layout.extent()) / type.block_bytes;
  graph.storages[view.storage].layout = Layout::dense(type, {needed * type.block_size, 1, 1, 1});
  for (std::optional<View>& input : graph.inputs) {
    if (input) replace_view(*input, view, moved);
  }
  for (Node& node : graph.nodes) replace_in_node(node, view, moved);
  for (View& output : graph.outputs) replace_view(output, view, moved);
}

void draw_respaced(const Graph& usual, const Graph& respaced, const Sample& sample,
                   const std::function<void(const Sample&)>& draw) {
  // A recipe may draw into the gaps of its own view, for which the new storage has no room.
  const auto has_moved = [&](size_t input) {
    const std::optional<View>& view = usual.inputs[input];
    return view && (view != respaced.inputs[input] || usual.storages[view->storage].layout !=
                                                          respaced.storages[view->storage].layout);
  };
  std::vector<std::vector<std::byte>> drawn(usual.storages.size());
  std::vector<std::byte*> addresses = sample.operands.storages;
  for (size_t i = 0; i < usual.inputs.size(); ++i) {
    if (!has_moved(i)) continue;
    const size_t storage = usual.inputs[i].value().storage;
    drawn[storage].resize(usual.storages[storage].layout.extent());
    addresses[storage] = drawn[storage].data();
  }
  Sample plain = sample;
  plain.operands = bind_operands(usual, addresses);
  draw(plain);
  for (size_t i = 0; i < usual.inputs.size(); ++i) {
    if (!has_moved(i)) continue;
    const size_t storage = usual.inputs[i].value().storage;
    if (plain.input(i).type.quantized()) {
      fill_with_first_block(plain.input(i), sample.operands.storages[storage],
                            respaced.storages[storage].layout.extent());
    }
    copy_elements(plain.input(i), sample.input(i));
  }
}

}  // namespace test_ops
