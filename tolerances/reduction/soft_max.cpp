// The error model of SOFT_MAX: worst-case bounds, since so few roundings meet in one output.

#include "tolerances/reduction/soft_max.hpp"

#include "reference/reduction/soft_max.hpp"

namespace test_ops {

namespace {

/// How far a weight moves if its logit is off by `own`, those of its row by `mean` on average, and
/// the denominator by at most the factor `growth`.
double weight_error(double weight, double own, double mean, double growth) {
  const double relative = own + mean;
  if (growth < 1.001 && relative < 0.001) return weight * relative * (1 + relative);
  // exp is not linear over the error of a large logit in a narrow format.
  const double rise = std::min(weight * std::expm1(std::min(relative, 700.0)), 1 + mean);
  return std::max(rise, weight * (1 - std::exp(-own) / growth));
}

/// `p` has the true outputs of the row that `logits` has read.
void limit_weights(const SoftMax& op, const Contract& contract, const LogitRow& logits, int64_t row,
                   const double* p, double* __restrict limit) {
  const int64_t lanes = op.ne[0];
  const double argument_unit = contract.exp_argument.unit();
  const double exp_error = 2 * contract.exp_ulps * contract.activations.unit();
  const double sum_error = contract.rounding().sum_error(lanes) + contract.output.unit();
  const double raised = 2 * std::exp(contract.exp_floor);
  const double vanishing =
      2 * contract.activations.smallest_normal + contract.underflow(contract.output) + raised;

  const double slope_error = alibi_slope_error(op.max_bias, op.head_of(row));
  // exp multiplies its argument by log2(e), which rounds, as the subtraction before it does.
  const auto term_error = [&](double logit) {
    return 3 * argument_unit * (logits.maximum() - logit) + exp_error;
  };
  // An input is rounded before it is scaled, or after.
  const auto narrowing_error = [&](int64_t lane) {
    const FloatFormat& format = contract.activations;
    return std::abs(op.scale) * contract.rounding_error(format, logits.input(lane)) +
           contract.rounding_error(format, logits.scaled(lane)) +
           contract.rounding_error(format, logits.bias(lane)) +
           contract.rounding_error(format, logits.logit(lane));
  };

  double mass = 0;
  double mean_error = sum_error;
  // How far the errors can raise the denominator.
  double growth = 1 + sum_error;
  const auto add_term = [&](double weight, double error) {
    mean_error += weight * error;
    growth += weight * (error < 1 ? error * (1 + error) : std::exp(std::min(error, 700.0)));
  };
  for (int64_t lane = 0; lane < lanes; ++lane) {
    limit[lane] = 0;
    if (p[lane] == 0) continue;
    const double bias = std::abs(logits.bias(lane));
    limit[lane] = 2 * argument_unit * (std::abs(logits.scaled(lane)) + bias) + slope_error * bias +
                  term_error(logits.logit(lane));
    if (contract.activations != f32_format) limit[lane] += narrowing_error(lane);
    add_term(p[lane], limit[lane]);
    mass += p[lane];
  }
  if (op.sinks) {
    add_term(
        std::max(1 - mass, 0.0),
        term_error(logits.sink()) + contract.rounding_error(contract.activations, logits.sink()));
  }
  for (int64_t lane = 0; lane < lanes; ++lane) {
    // No format has trouble with the zero of a masked lane.
    const bool masked = p[lane] == 0 && std::isinf(logits.logit(lane));
    limit[lane] = masked ? 2 * f32_format.smallest_normal + raised
                         : weight_error(p[lane], limit[lane], mean_error, growth) + vanishing;
  }
}

}  // namespace

double alibi_slope_error(double max_bias, int64_t head) {
  // The slope is a rounded base raised to about the head's number, with a fast logarithm.
  return max_bias == 0 ? 0 : (8 * static_cast<double>(head + 2) + 2 * max_bias) * f32_format.unit();
}

Limits error_limits(const SoftMax& op, const Sample& sample, const Values& expected,
                    const Contract& contract) {
  Values element(expected.size());
  LogitRow logits(op, sample);
  for (int64_t row = 0; row < sample.operands.output().rows(); ++row) {
    logits.read(row);
    limit_weights(op, contract, logits, row, &expected[row * op.ne[0]], &element[row * op.ne[0]]);
  }
  return worst_case_limits(std::move(element));
}

void expect_each_row(const SoftMax& op, const Sample& sample, const Contract& contract,
                     const ExpectationSink& sink) {
  Expectation own{Values(op.ne[0]), {Values(op.ne[0])}};
  LogitRow logits(op, sample);
  for (int64_t row = 0; row < sample.operands.output().rows(); ++row) {
    logits.read(row);
    logits.find_weights(own.outputs);
    limit_weights(op, contract, logits, row, own.outputs.data(), own.limits.element.data());
    own.limits.energy = worst_case_energy(own.limits.element);
    sink(row * op.ne[0], own);
  }
}

}  // namespace test_ops
