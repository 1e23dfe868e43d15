// The error model of ROPE: worst-case bounds. Nearly all of the error is that of the angle.

#include "tolerances/rope/rope.hpp"

#include "reference/rope/rope.hpp"

namespace test_ops {
namespace {

/// For each pair, the error of its angle for each unit of position.
Values frequency_errors(const Rope& op, const Sample& sample, const Contract& contract) {
  const double unit = f32_format.unit();
  Values errors;
  for (const Frequency& frequency : rope_frequencies(op, sample)) {
    const auto pair = static_cast<double>(errors.size());
    const double logarithm =
        2 * pair / static_cast<double>(op.n_dims) * std::log(double{op.freq_base});
    // A rounded base is raised to the pair's number, by repeated products or a fast logarithm.
    const double relative =
        unit * (contract.exp_ulps * (pair + 2) + 6 * logarithm) + 4 * contract.exp_argument.unit();
    // YaRN's mix is rounded, and then weighs both frequencies.
    const double mixing = op.ef == 0 ? 0 : 4 * unit * frequency.unscaled * (1 + op.fs);
    errors.push_back(relative * frequency.value + mixing);
  }
  return errors;
}

}  // namespace

Limits error_limits(const Rope& op, const Sample& sample, const Values& expected,
                    const Contract& contract) {
  const Values errors = frequency_errors(op, sample, contract);
  // A fast sine is off by a few units of 1, however small its value. The products round too.
  const double arithmetic = (2 * contract.exp_ulps + 8) * contract.activations.unit();
  const FloatFormat& output =
      op.type.name == "f16" && contract.output == f32_format ? f16_format : contract.output;
  const double tiny_inputs = 4 * contract.underflow(contract.activations) * std::max(op.af, 1.0F);
  // The lanes that do not turn are copied, from the input as the contract rounds it.
  Values element(expected.size());
  for (size_t i = 0; i < element.size(); ++i)
    element[i] = contract.rounding_error(contract.activations, expected[i]) +
                 contract.rounding_error(contract.output, expected[i]);
  for (int64_t row = 0; row < sample.operands.output().rows(); ++row) {
    const double position = position_of(sample, row / op.ne_a[1] % op.ne_a[2]);
    const int64_t start = row * op.ne_a[0];
    for (int64_t pair = 0; pair < std::ssize(errors); ++pair) {
      const Pair lanes = op.lanes_of(pair);
      const double radius =
          std::sqrt(square(expected[start + lanes[0]]) + square(expected[start + lanes[1]]));
      const double error = radius * (position * errors[pair] + arithmetic) + tiny_inputs;
      // Some drivers round to f16 toward zero.
      for (const int64_t lane : lanes) {
        element[start + lane] =
            error + 2 * (output.unit() * (std::abs(expected[start + lane]) + error) +
                         contract.underflow(output));
      }
    }
  }
  return worst_case_limits(std::move(element));
}

}  // namespace test_ops
