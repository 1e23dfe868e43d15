// Faults of the backward ops and the optimizers, and wrong backward passes.
#include "backends/faulty/node_faults.hpp"
#include "reference/elementwise/each_element.hpp"

namespace test_ops {
namespace {

Bounded silu_with_constant_gate(Bounded x) {
  return x * sigmoid(untraced(x));
}

void rms_norm_with_constant_scale(const Evaluation& at) {
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read(row, x);
    const Bounded root = sqrt(dot(x, x, nullptr) / static_cast<double>(x.size()) + at.real("eps"));
    for (Bounded& value : x) value = value / untraced(root);
    at.write(row, x);
  }
}

/// Every element gets the gradient of its neighbour. Under a plain sum, all of those are 1.
void copy_to_next_lane(const Evaluation& at) {
  BoundedRow x = at.inputs[0].read_all();
  for (size_t i = 1; i < x.size(); ++i) std::swap(x[i - 1].step, x[i].step);
  at.write_all(x);
}

}  // namespace

void add_training_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add("rows-overwritten", "race", "GET_ROWS_BACK keeps only the last row for each number",
           wrong_numbers, node_is(ops::get_rows_back), [](const NodeCall& c) {
             Values picked(c.inputs[1].shape[0]);
             read_values(host_codecs(), c.inputs[1], 0, picked);
             changing_input(0, [&](int64_t row, Values& x) {
               if (row < std::ssize(picked) &&
                   std::count(picked.begin() + row, picked.end(), picked[row]) > 1)
                 std::ranges::fill(x, 0);
             })(c);
           });
  list.add("backward-without-eps", "formula", "RMS_NORM_BACK leaves out eps", wrong_numbers,
           node_is(ops::rms_norm_back), misreading([](Node& node) { node.set("eps", 0.0F); }));
  list.add(
      "backward-from-result", "formula", "SIGMOID_BACK takes x for the sigmoid of x",
      {"mismatch", "non-finite"}, node_is(ops::sigmoid_back),
      computing(each_pair([](Bounded gradient, Bounded x) { return gradient * x * (1 - x); })));
  list.add("mean-square-not-stored", "stale memory",
           "OPT_STEP_ADAMW updates the weights, but not the mean square", wrong_numbers,
           node_is(ops::opt_step_adamw), computing([](const Evaluation& at) {
             Evaluation changed = at;
             changed.write_part = [&](size_t part, int64_t row, const BoundedRow& values) {
               if (part < 2) at.write_part(part, row, values);
             };
             formula_of (*at.node.op)(changed);
           }));
  list.add_to_gradient("gate-without-slope",
                       "the gradient of SILU treats its sigmoid as a constant", ops::silu,
                       each(silu_with_constant_gate));
  list.add_to_gradient("scale-without-slope",
                       "the gradient of RMS_NORM treats its scale as a constant", ops::rms_norm,
                       rms_norm_with_constant_scale);
  list.add_to_gradient("gradient-of-neighbour", "the gradient of CONT goes to the next element",
                       ops::cont, copy_to_next_lane);
}

}  // namespace test_ops
