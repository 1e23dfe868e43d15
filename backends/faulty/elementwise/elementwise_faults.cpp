#include <algorithm>

#include "backends/faulty/node_faults.hpp"
#include "ops/elementwise/binary.hpp"
#include "reference/elementwise/each_element.hpp"

namespace test_ops {
namespace {

NodeFaultList::Kernel computing_as(const Operator& op) {
  return computing(formula_of(op));
}

bool is_binary(const NodeCall& call) {
  return std::ranges::count(Binary::names, call.node.op->name) > 0;
}

void add_formula_faults(NodeFaultList& list) {
  list.add("tanh-for-erf", "formula", "GELU_ERF takes the tanh form", wrong_numbers,
           node_is(ops::gelu_erf), computing_as(ops::gelu));
  list.add("gelu-from-table", "lost precision",
           "GELU comes from an f16 table, although f32 was promised", wrong_numbers,
           node_is(ops::gelu), changing_rows([](BoundedRow& row) {
             for (Bounded& value : row) value = rounded_to(value, f16_format);
           }));
  list.add("ties-to-even", "formula", "ROUND takes a tie to the even number, not away from zero",
           wrong_numbers, node_is(ops::round),
           computing(each([](Bounded x) { return Bounded(std::rint(x.value)); })));
  list.add("round-by-adding-half", "formula",
           "ROUND adds a half and truncates, which carries the number below a half up",
           wrong_numbers, node_is(ops::round), computing(each([](Bounded x) {
             return Bounded(std::trunc((x + std::copysign(0.5, x.value)).value));
           })));
  list.add("step-at-zero", "formula", "STEP gives 1 at zero", wrong_numbers, node_is(ops::step),
           computing(each([](Bounded x) { return Bounded(x.value >= 0 ? 1 : 0); })));
  list.add("softplus-overflow", "value range",
           "SOFTPLUS takes the logarithm of 1 + exp(x) at any x", {"non-finite"},
           node_is(ops::softplus), computing(each([](Bounded x) { return log(1 + exp(x)); })));
  list.add("tanh-overflow", "value range", "TANH divides two exponentials that overflow",
           {"non-finite"}, node_is(ops::tanh),
           computing(each([](Bounded x) { return expm1(2 * x) / (exp(2 * x) + 1); })));
  list.add("elu-cancels", "lost precision", "ELU subtracts 1 from exp(x), which cancels near zero",
           wrong_numbers, node_is(ops::elu),
           computing(each([](Bounded x) { return x.value > 0 ? x : exp(x) - 1; })));
  list.add(
      "scale-without-bias-in-place", "formula", "in place, SCALE forgets its bias", wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::scale) && c.node.in_place(); },
      [](NodeCall c) {
        c.node.set("bias", 0.0F);
        compute(c);
      });
  list.add(
      "halves-not-swapped", "formula",
      "the f16 GEGLU takes the first half as its gate, whatever it is told", wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::geglu) && c.output.type.name == "f16"; },
      [](NodeCall c) {
        c.node.set("swapped", false);
        compute(c);
      });
}

void add_indexing_faults(NodeFaultList& list) {
  list.add(
      "vector-tail", "tile tail",
      "SILU takes rows of more than 16 in whole vectors, and drops the rest", {"unwritten"},
      [](const NodeCall& c) {
        return c.node.is(ops::silu) && c.output.shape[0] > 16 && !c.node.in_place();
      },
      [](NodeCall c) {
        c.output.shape[0] = c.inputs[0].shape[0] = c.output.shape[0] / 16 * 16;
        compute(c);
      });
  list.add(
      "pair-store", "stray write", "the f16 NEG stores pairs, and so one past an odd count",
      {"stray-write"},
      [](const NodeCall& c) {
        return c.node.is(ops::neg) && c.output.type.name == "f16" && c.inputs[0].is_dense() &&
               !c.node.in_place();
      },
      [](NodeCall c) {
        const Layout pairs =
            Layout::dense(c.output.type, {(c.output.elements() + 1) / 2 * 2, 1, 1, 1});
        c.inputs[0] = {pairs, c.inputs[0].data};
        c.output = {pairs, c.output.data};
        compute(c);
      });
  list.add(
      "rows-evenly-spaced", "layout",
      "RELU walks a view's rows by one stride, through all its batches",
      {"mismatch", "non-finite", "unwritten"},
      [](const NodeCall& c) { return c.node.is(ops::relu) && !c.inputs[0].is_dense(); },
      [](NodeCall c) {
        Tensor& x = c.inputs[0];
        x.strides[2] = x.strides[1] * x.shape[1];
        x.strides[3] = x.strides[2] * x.shape[2];
        compute(c);
      });
  list.add(
      "unary-batches-in-grid-z", "launch limit", "EXP uses the outer batch count as a grid's z",
      {"unwritten"},
      [](const NodeCall& c) { return c.node.is(ops::exp) && c.output.shape[3] > 65535; },
      [](NodeCall c) {
        c.output.shape[3] = 65535;
        compute(c);
      });
  list.add(
      "broadcast-of-first-batch", "layout",
      "an operand that repeats over outer batches is always read from its first", wrong_numbers,
      [](const NodeCall& c) { return is_binary(c) && c.output.shape[3] > c.inputs[1].shape[3]; },
      [](NodeCall c) {
        c.inputs[1].shape[3] = 1;
        compute(c);
      });
  list.add(
      "dense-second-operand", "layout", "MUL takes the rows of a permuted operand to be contiguous",
      wrong_numbers,
      [](const NodeCall& c) {
        return c.node.is(ops::mul) && c.inputs[1].strides[0] > c.inputs[1].type.block_bytes;
      },
      [](NodeCall c) {
        c.inputs[1].strides = Layout::dense(c.inputs[1].type, c.inputs[1].shape).strides;
        compute(c);
      });
  list.add(
      "chain-of-eight", "fused tail",
      "a fused chain of additions has room for eight operands, and reuses the last", wrong_numbers,
      [](const NodeCall& c) {
        const auto is_alike = [&](const Node& link) {
          return link.is(ops::add) && link.inputs[1]->layout == c.node.inputs[1]->layout;
        };
        return c.node.is(ops::add) && c.graph.nodes.size() > 8 &&
               c.node.output == c.graph.nodes[8].output &&
               std::ranges::all_of(std::span(c.graph.nodes).first(8), is_alike);
      },
      [](NodeCall c) {
        c.inputs[1] = c.operands.tensor(c.graph.nodes[7].inputs[1]);
        compute(c);
      });
}

}  // namespace

void add_elementwise_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  add_formula_faults(list);
  add_indexing_faults(list);
  list.add("limit-after-gate", "formula",
           "SWIGLU_CLAMP limits the SILU of the gate, and not the gate", wrong_numbers,
           node_is(ops::swiglu_clamp),
           computing(each_gated(
               [](Bounded gate, Bounded up, const Constants& limit) {
                 return min(gate * sigmoid(gate), limit[0]) * clamp(up, -limit[0], limit[0]);
               },
               {"limit"})));
  list.add(
      "bias-of-skipped-expert", "layout", "ADD_ID adds the first expert's bias where the id is -1",
      wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::add_id) && c.node.flag("skip"); },
      changing_input(2, [](int64_t /*row*/, Values& ids) { std::ranges::replace(ids, -1, 0); }));
}

}  // namespace test_ops
