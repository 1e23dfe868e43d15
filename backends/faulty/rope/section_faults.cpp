// Faults of the forms of ROPE that have no kernel of ours.
#include "backends/faulty/node_faults.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops {
namespace {

NodeFaultList::Trigger turns_in_mode(Rope::Mode mode) {
  return [mode](const NodeCall& c) {
    return c.node.op == Rope::name && c.node.as<Rope>().mode == mode;
  };
}

}  // namespace

void add_section_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add("two-sections", "layout",
           "M-RoPE turns its third and fourth sections by the second position", wrong_numbers,
           turns_in_mode(Rope::multi), misreading<Rope>([](Rope& op) {
             const Shape sizes = op.section_sizes();
             op.sections = {sizes[0], sizes[1] + sizes[2] + sizes[3], 0, 0};
           }));
  list.add("sections-not-interleaved", "layout",
           "interleaved M-RoPE takes its sections one after another", wrong_numbers,
           turns_in_mode(Rope::interleaved_multi),
           misreading<Rope>([](Rope& op) { op.mode = Rope::multi; }));
  list.add(
      "turns-forward", "formula", "on frequency factors, ROPE_BACK takes the kernel of ROPE",
      wrong_numbers,
      [](const NodeCall& c) { return c.node.op == "ROPE_BACK" && c.node.as<Rope>().ff; },
      computing(formula_of(Rope::name)));
}

}  // namespace test_ops
