// Faults of NORM, L2_NORM and the chain around RMS_NORM.
#include "backends/faulty/node_faults.hpp"

namespace test_ops {
namespace {

/// What a norm subtracts from a row, and what it then multiplies by.
struct Normalizer {
  double shift;
  double factor;
};

NodeFaultList::Kernel normalizing(Normalizer (*of_row)(const BoundedRow& x, float eps)) {
  return computing([of_row](const Evaluation& at) {
    BoundedRow x;
    for (int64_t row = 0; row < at.output.rows(); ++row) {
      at.inputs[0].read(row, x);
      const auto [shift, factor] = of_row(x, at.node.real("eps"));
      for (Bounded& value : x) value = (value.value - shift) * factor;
      at.write(row, x);
    }
  });
}

double sum_of_powers(std::span<const Bounded> x, int power, double centre = 0) {
  double sum = 0;
  for (const Bounded& value : x) sum += std::pow(value.value - centre, power);
  return sum;
}

Normalizer with_one_pass_variance(const BoundedRow& x, float eps) {
  const auto count = static_cast<double>(x.size());
  const auto mean = static_cast<float>(sum_of_powers(x, 1) / count);
  const auto mean_square = static_cast<float>(sum_of_powers(x, 2) / count);
  return {mean, 1 / std::sqrt(mean_square - mean * mean + eps)};
}

Normalizer with_sample_variance(const BoundedRow& x, float eps) {
  const auto count = static_cast<double>(x.size());
  const double mean = sum_of_powers(x, 1) / count;
  return {mean, 1 / std::sqrt(sum_of_powers(x, 2, mean) / (count - 1) + eps)};
}

bool is_step_of_chain(const NodeCall& call, const Operator& op) {
  return call.node.is(op) && std::ranges::count(call.graph.nodes, &ops::rms_norm, &Node::op) > 0;
}

}  // namespace

void add_norm_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add("variance-cancels", "lost precision",
           "NORM subtracts the square of the mean from the mean square", wrong_numbers,
           node_is(ops::norm), normalizing(with_one_pass_variance));
  list.add(
      "sample-variance", "formula",
      "on long rows, NORM divides the squares by one less than their count", wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::norm) && c.output.shape[0] > 1000; },
      normalizing(with_sample_variance));
  list.add("eps-under-length", "formula",
           "L2_NORM adds eps to the squares, where it is the least length", wrong_numbers,
           node_is(ops::l2_norm), normalizing([](const BoundedRow& x, float eps) {
             return Normalizer{0, 1 / std::sqrt(sum_of_powers(x, 2) + eps)};
           }));
  list.add(
      "fused-norm-tail", "fused tail",
      "the fused norm adds the squares of a long row in fours, and drops the rest", wrong_numbers,
      [](const NodeCall& c) {
        return is_step_of_chain(c, ops::rms_norm) && c.output.shape[0] > 2048;
      },
      normalizing([](const BoundedRow& x, float eps) {
        const double squares = sum_of_powers(std::span(x).first(x.size() / 4 * 4), 2);
        return Normalizer{0, 1 / std::sqrt(squares / static_cast<double>(x.size()) + eps)};
      }));
  list.add(
      "fused-weight-of-first-head", "layout",
      "the fused product reads a repeated weight from its first head", wrong_numbers,
      [](const NodeCall& c) {
        return is_step_of_chain(c, ops::mul) && c.output.shape[2] > c.inputs[1].shape[2];
      },
      [](NodeCall c) {
        c.inputs[1].shape[2] = 1;
        compute(c);
      });
  list.add(
      "fused-despite-output", "fused too eagerly",
      "fuses the norm with its product, although the norm is an output too", {"unwritten"},
      [](const NodeCall& c) {
        return !c.graph.as_written && c.graph.outputs.size() > 1 &&
               (c.node.is(ops::rms_norm) || c.node.is(ops::mul));
      },
      [](NodeCall c) {
        // Both steps work in the memory of the product.
        c.output =
            c.operands.tensor(std::ranges::find(c.graph.nodes, &ops::mul, &Node::op)->output);
        if (c.node.is(ops::mul)) c.inputs[0] = c.output;
        compute(c);
      });
}

}  // namespace test_ops
