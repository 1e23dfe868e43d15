// Faults of ARGSORT, TOP_K and the router.
#include "backends/faulty/node_faults.hpp"

namespace test_ops {
namespace {

/// Each chosen value is looked up again, and so equal ones get the same index.
void repeat_tied_indices(const Evaluation& at) {
  Evaluation changed = at;
  changed.write = [&](int64_t row, BoundedRow indices) {
    BoundedRow x;
    at.inputs[0].read(row, x);
    for (Bounded& index : indices) {
      const double value = x[static_cast<size_t>(index.value)].value;
      index = static_cast<double>(std::ranges::find(x, value, &Bounded::value) - x.begin());
    }
    at.write(row, indices);
  };
  formula_of (*at.node.op)(changed);
}

bool is_in_router(const NodeCall& call, const Operator& op) {
  return call.node.is(op) && call.graph.nodes.size() > 1 &&
         std::ranges::count(call.graph.nodes, &ops::argsort, &Node::op) > 0;
}

}  // namespace

void add_ranking_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add(
      "tie-repeats-place", "ties", "TOP_K gives one place twice where two values tie",
      wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::top_k) && c.inputs[0].shape[0] < 2000; },
      computing(repeat_tied_indices));
  list.add("keys-of-20-bits", "lost precision",
           "ARGSORT compares only the first 20 bits of its keys", wrong_numbers,
           node_is(ops::argsort), changing_input(0, [](int64_t /*row*/, Values& x) {
             for (double& value : x) value = FloatFormat{20}.nearest(value);
           }));
  list.add(
      "places-in-16-bits", "narrow index", "ARGSORT keeps its places in 16 bits", wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::argsort) && c.output.shape[0] > 1 << 16; },
      changing_rows([](BoundedRow& row) {
        for (Bounded& index : row) index = std::fmod(index.value, 1 << 16);
      }));
  list.add(
      "bias-in-weights", "fused too eagerly",
      "the fused router takes its weights from the biased scores", wrong_numbers,
      [](const NodeCall& c) {
        return is_in_router(c, ops::get_rows) && !c.graph.as_written && c.graph.inputs.size() > 1;
      },
      [](NodeCall c) {
        c.inputs[0].data =
            c.operands.tensor(std::ranges::find(c.graph.nodes, &ops::add, &Node::op)->output).data;
        compute(c);
      });
  list.add(
      "sum-not-raised", "fused too eagerly", "the fused router divides by a tiny sum as it is",
      wrong_numbers, [](const NodeCall& c) { return is_in_router(c, ops::clamp); },
      [](const NodeCall& /*c*/) {});
}

}  // namespace test_ops
