// Faults of the ops that pad, join and mask.
#include "backends/faulty/node_faults.hpp"

namespace test_ops {

void add_rearranging_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add(
      "second-stride-of-first", "layout", "CONCAT reads its second input as if its rows were dense",
      {"mismatch", "unwritten"},
      [](const NodeCall& c) { return c.node.op == "CONCAT" && !c.inputs[1].is_dense(); },
      [](NodeCall c) {
        c.inputs[1].strides = Layout::dense(c.inputs[1].type, c.inputs[1].shape).strides;
        compute(c);
      });
  list.add("offset-ignored", "layout",
           "ACC adds at the start of its first input, whatever the offset", wrong_numbers,
           node_is("ACC"), misreading<Numbers>([](Numbers& view) { view[3] = 0; }));
  list.add("one-future-token", "masks", "DIAG_MASK_INF leaves one lane too many", {"non-finite"},
           node_is("DIAG_MASK_INF"), misreading<Numbers>([](Numbers& past) { ++past[0]; }));
  list.add("swapped-position-biases", "layout",
           "ADD_REL_POS takes the biases of rows for those of columns", wrong_numbers,
           node_is("ADD_REL_POS"), [](NodeCall c) {
             std::swap(c.inputs[1], c.inputs[2]);
             compute(c);
           });
}

}  // namespace test_ops
