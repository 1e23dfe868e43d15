// The error model of SOFT_MAX: worst-case bounds, since so few roundings meet in one output.

#include "tolerances/soft_max.hpp"

#include "reference/soft_max.hpp"

namespace test_ops {

double alibi_slope_error(double max_bias, int64_t head) {
  // The slope is a rounded base raised to about the head's number, with a fast logarithm.
  return max_bias == 0 ? 0 : (8 * static_cast<double>(head + 2) + 2 * max_bias) * f32_format.unit();
}

Limits error_limits(const SoftMax& op, const Sample& sample, const Values& expected,
                    const Contract& contract) {
  const int64_t lanes = op.ne[0];
  const double argument_unit = contract.exp_argument.unit();
  const double exp_error = 2 * contract.exp_ulps * contract.activations.unit();
  const double sum_error = contract.positive_sum_error(lanes) + contract.output.unit();
  const double vanishing =
      2 * contract.activations.smallest_normal + contract.underflow(contract.output);

  Limits limits{.element = std::vector<double>(expected.size())};
  LogitRow logits(op, sample);
  for (int64_t row = 0; row < std::ssize(expected) / lanes; ++row) {
    logits.read(row);
    const double* p = &expected[row * lanes];
    double* limit = &limits.element[row * lanes];
    const double slope_error = alibi_slope_error(op.max_bias, op.head_of(row));
    // exp multiplies its argument by log2(e), which rounds, as the subtraction before it does.
    const auto term_error = [&](double logit) {
      return 3 * argument_unit * (logits.maximum() - logit) + exp_error;
    };
    double mass = 0;
    double denominator_error = sum_error;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      if (p[lane] == 0) continue;
      const double bias = std::abs(logits.bias(lane));
      limit[lane] = 2 * argument_unit * (std::abs(logits.scaled(lane)) + bias) +
                    slope_error * bias + term_error(logits.logit(lane));
      denominator_error += p[lane] * limit[lane];
      mass += p[lane];
    }
    if (op.sinks) denominator_error += std::max(1 - mass, 0.0) * term_error(logits.sink());
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const double relative = limit[lane] + denominator_error;
      // No format has trouble with the zero of a masked lane.
      const bool masked = p[lane] == 0 && std::isinf(logits.logit(lane));
      limit[lane] =
          masked ? 2 * f32_format.smallest_normal : p[lane] * relative * (1 + relative) + vanishing;
      limits.energy += square(limit[lane]);
    }
  }
  return limits;
}

}  // namespace test_ops
