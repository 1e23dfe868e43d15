// Faults of the ops that pad, join and mask.
#include "backends/faulty/node_faults.hpp"

namespace test_ops {

void add_rearranging_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add(
      "second-stride-of-first", "layout", "CONCAT reads its second input as if its rows were dense",
      {"mismatch", "unwritten"},
      [](const NodeCall& c) { return c.node.is(ops::concat) && !c.inputs[1].is_dense(); },
      [](NodeCall c) {
        c.inputs[1].strides = Layout::dense(c.inputs[1].type, c.inputs[1].shape).strides;
        compute(c);
      });
  list.add("offset-ignored", "layout",
           "ACC adds at the start of its first input, whatever the offset", wrong_numbers,
           node_is(ops::acc), misreading([](Node& node) { node.set("offset", 0); }));
  list.add("one-future-token", "masks", "DIAG_MASK_INF leaves one lane too many", {"non-finite"},
           node_is(ops::diag_mask_inf),
           misreading([](Node& node) { node.set("n_past", node.integer("n_past") + 1); }));
  list.add(
      "dead-picks-kept", "masks", "TOP_K_MASK keeps the cells of a pick whose score is -inf",
      {"mismatch", "non-finite"},
      [](const NodeCall& c) { return c.node.is(ops::top_k_mask) && c.node.has(2); },
      changing_input(2, [](int64_t /*row*/, Values& scores) { std::ranges::fill(scores, 0); }));
  list.add("swapped-position-biases", "layout",
           "ADD_REL_POS takes the biases of rows for those of columns", wrong_numbers,
           node_is(ops::add_rel_pos), [](NodeCall c) {
             std::swap(c.inputs[1], c.inputs[2]);
             compute(c);
           });
}

}  // namespace test_ops
