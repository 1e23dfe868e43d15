// Faults of the forms of ROPE that have no kernel of ours.
#include "backends/faulty/node_faults.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops {
namespace {

NodeFaultList::Trigger turns_in_mode(Rotation::Mode mode) {
  return
      [mode](const NodeCall& c) { return c.node.is(ops::rope) && c.node.integer("mode") == mode; };
}

}  // namespace

void add_section_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add("two-sections", "layout",
           "M-RoPE turns its third and fourth sections by the second position", wrong_numbers,
           turns_in_mode(Rope::multi), misreading([](Node& node) {
             const Shape sizes = node.get<Shape>("sections");
             node.set("sections", Shape{sizes[0], sizes[1] + sizes[2] + sizes[3], 0, 0});
           }));
  list.add("sections-not-interleaved", "layout",
           "interleaved M-RoPE takes its sections one after another", wrong_numbers,
           turns_in_mode(Rope::interleaved_multi),
           misreading([](Node& node) { node.set("mode", Rope::multi); }));
  list.add(
      "turns-forward", "formula", "on frequency factors, ROPE_BACK takes the kernel of ROPE",
      wrong_numbers,
      [](const NodeCall& c) {
        return c.node.is(ops::rope_back) && c.node.has(Rope::frequency_factors);
      },
      computing(formula_of(ops::rope)));
}

}  // namespace test_ops
