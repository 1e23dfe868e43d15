// Faults that only a layout, a wide offset or a large shape brings out.
#include "backends/faulty/node_faults.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops {
namespace {

/// The last element that the first operand has on the device.
int64_t last_offset_on_device(const NodeCall& call) {
  const Layout& layout = call.graph.on_device().nodes.back().layout(0);
  return layout.extent() / layout.type.block_bytes;
}

}  // namespace

void add_memory_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add(
      "transposed-as-dense", "layout",
      "CONT takes the columns of any transposed matrix to lie end to end", {"unwritten"},
      [](const NodeCall& call) {
        const Tensor& x = call.inputs.empty() ? call.output : call.inputs[0];
        return call.node.is(ops::cont) && x.rows() == x.shape[1] && x.shape[1] > 32 &&
               x.strides[1] == x.type.block_bytes && x.strides[0] > x.type.bytes(x.shape[1]);
      },
      [](NodeCall call) {
        Tensor& x = call.inputs[0];
        x.strides[0] = x.type.bytes(x.shape[1]);
        compute(call);
      });
  list.add(
      "narrow-row-offset", "narrow counter", "SUM_ROWS keeps the offset of a row in 31 bits",
      wrong_numbers,
      [](const NodeCall& call) {
        return call.node.is(ops::sum_rows) && last_offset_on_device(call) > narrow_offset_end;
      },
      // The last row is read from a gap.
      [](const NodeCall& call) {
        compute(call);
        store(call.output.row(call.output.rows() - 1), 0.0F);
      });
  list.add(
      "large-path-tail", "tile tail",
      "with many rows and batches, CUMSUM takes a kernel that drops a ragged last lane",
      wrong_numbers,
      [](const NodeCall& call) {
        const Shape& shape = call.output.shape;
        return call.node.is(ops::cumsum) && shape[1] >= 32 && shape[2] >= 32 && shape[0] % 2 == 1;
      },
      changing_rows([](BoundedRow& row) { row.back() = row.front(); }));
}

}  // namespace test_ops
