#include "tolerances/product/mul_mat_terms.hpp"

#include "reference/product/mul_mat.hpp"
#include "seeds/vectorized.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {
namespace {

/// The variance of an error that is uniform up to 1.
constexpr double third = 1.0 / 3;

/// A factor of 0 leaves the term out, even an infinite one.
double times(double factor, double term) {
  return factor == 0 ? 0 : factor * term;
}

/// The mean square of a running sum whose terms have this energy.
double running_square(const OutputFacts& facts, size_t i, double energy) {
  return square(facts.value[i]) / 2 + energy + square(facts.drift[i]);
}

/// Sums of exact data stay exact while they fit in the significand. Given its end, a running sum
/// of terms with random signs is a Brownian bridge, in whatever order they are added.
class ExactSums {
 public:
  ExactSums(const OutputFacts& facts, const FloatFormat& format)
      : facts_(facts),
        steps_(facts.column.quantum / format.unit()),
        column_rounded_(facts.column.rounded ? 1 : 0) {}

  bool hold(size_t i, double energy) const { return fit(i, facts_.row_quantum[i], energy); }
  bool hold_and_nothing_rounds(size_t i, double energy) const {
    const double quantum = facts_.row_quantum[i];
    return fit(i, facts_.row_rounded[i] + column_rounded_ > 0 ? 0 : quantum, energy);
  }

 private:
  bool fit(size_t i, double quantum, double energy) const {
    const double room = quantum * steps_;
    return room * (room - std::abs(facts_.value[i])) > 14 * energy;
  }

  const OutputFacts& facts_;
  double steps_;
  double column_rounded_;
};

/// Of the terms of each sum. Where activations are quantized, the codes and offsets of the weights
/// are taken apart.
void find_term_energy(const Contract& contract, const OutputFacts& facts, RunValues& energy) {
  const double share = contract.activation_levels > 0 ? 1.0 / group_size : 0;
  for (size_t i = 0; i < facts.count; ++i)
    energy[i] = std::max(facts.product_energy[i], facts.group_energy[i] * share);
}

/// What rounds in f32 whatever the contract, in the kernel and in the reference.
void add_f32_steps(const MulMat& op, const Contract& contract, const OutputFacts& facts,
                   const RunValues& energy, OutputErrors& __restrict errors) {
  const double f32_variance = square(f32_format.unit()) / 3;
  const ExactSums exact(facts, f32_format);
  const double steps_if_exact = contract.activation_levels > 0 ? 4 : 17;
  // Adding one value again and again rounds the same way each time.
  const double repeated = op.o > 1 ? static_cast<double>(op.o + 1) / 2 * f32_format.unit() : 0;
  // The reference adds short chains, each with up to a few times its share of the energy.
  const double chain_share = std::min(4.0 * reference_chain / static_cast<double>(op.k), 1.0);
  const auto chain = static_cast<double>(std::min(op.k, reference_chain));
  for (size_t i = 0; i < facts.count; ++i) {
    // Final scalings and additions, on both sides.
    const double steps = exact.hold(i, energy[i]) ? steps_if_exact : 17;
    const double of_chains = chain * (facts.product_energy[i] + square(facts.drift[i]));
    errors.own[i] +=
        f32_variance * (steps * running_square(facts, i, energy[i]) +
                        (exact.hold(i, chain_share * facts.product_energy[i]) ? 0 : of_chains));
    errors.bias[i] += times(repeated, std::abs(facts.value[i]));
  }
}

void add_accumulation(const MulMat& op, const Contract& contract, const OutputFacts& facts,
                      const RunValues& energy, OutputErrors& __restrict errors) {
  const FloatFormat format = contract.accumulator;
  const ExactSums exact(facts, format);
  const double per_term = 1 / static_cast<double>(contract.terms_per_rounding);
  const double roundings = static_cast<double>(op.k) * per_term + 4;
  const double underflow = square(contract.underflow(format));
  // Small terms of one sign can all be lost in a large sum.
  const double one_sided =
      static_cast<double>(facts.column.one_sided_groups * group_size) * per_term;
  const double truncations = format.truncates ? 2 * roundings : 0;
  for (size_t i = 0; i < facts.count; ++i) {
    const double variance =
        roundings * (square(format.unit()) * running_square(facts, i, energy[i]) + underflow) *
        third;
    const double drift = facts.drift[i];
    const double step =
        format.unit() * (std::abs(facts.value[i]) + drift + 2 * std::sqrt(energy[i]));
    const double bias = std::min(drift, one_sided * step) + times(truncations, step);
    const bool is_exact = exact.hold_and_nothing_rounds(i, energy[i]);
    errors.own[i] += is_exact ? 0 : variance;
    errors.bias[i] += is_exact ? 0 : bias;
  }
}

/// Rounding an operand to a format.
struct OperandRounding {
  double relative_variance;
  double underflow_variance;
  /// Relative to the output.
  double lean;

  OperandRounding(const Contract& contract, const FloatFormat& format)
      : relative_variance(square(format.worst_error()) * third),
        underflow_variance(square(contract.underflow(format)) * third),
        lean(format.truncates ? format.worst_error() : 0) {}

  double variance(double energy, double other_energy) const {
    return relative_variance * energy + underflow_variance * other_energy;
  }
};

void add_activation_rounding(const Contract& contract, const OutputFacts& facts,
                             OutputErrors& __restrict errors) {
  const OperandRounding rounding(contract, contract.activations);
  for (size_t i = 0; i < facts.count; ++i) {
    errors.along_column[i] += rounding.variance(facts.product_energy[i], facts.row_energy[i]);
    errors.bias[i] += times(rounding.lean, std::abs(facts.value[i]));
  }
}

void add_weight_rounding(const MulMat& op, const Contract& contract, const OutputFacts& facts,
                         OutputErrors& __restrict errors) {
  const OperandRounding rounding(contract, contract.weights);
  // Equal codes round alike, and a scale's error is shared by its whole block.
  const bool has_blocks = op.type_a.quantized();
  const RunValues& energy = has_blocks ? facts.group_energy : facts.product_energy;
  const double gain = has_blocks ? 4 : 1;
  const double other_energy = (has_blocks ? group_size : 1) * facts.column.energy;
  const double unless_exact = has_blocks ? 1 : 0;
  for (size_t i = 0; i < facts.count; ++i) {
    const double variance = rounding.variance(gain * energy[i], other_energy);
    const double bias = times(rounding.lean, std::abs(facts.value[i]));
    const bool rounds = facts.row_rounded[i] + (facts.row_quantum[i] == 0 ? unless_exact : 0) > 0;
    errors.along_row[i] += rounds ? variance : 0;
    errors.bias[i] += rounds ? bias : 0;
  }
}

/// A weight is off by half a step at most, and those that meet values of one sign may lean alike.
void add_requantization(const OutputFacts& facts, OutputErrors& errors) {
  for (size_t i = 0; i < facts.count; ++i) {
    const double half_step = facts.row_largest[i] / 254;
    errors.along_row[i] += square(half_step) * facts.column.energy;
    errors.bias[i] += half_step * facts.column.one_sided_size;
  }
}

void add_output_rounding(const Contract& contract, const OutputFacts& facts, OutputErrors& errors) {
  const FloatFormat& format = contract.output;
  const ExactSums exact(facts, format);
  for (size_t i = 0; i < facts.count; ++i) {
    if (exact.hold_and_nothing_rounds(i, facts.product_energy[i])) continue;
    // Where cuBLAS splits k, it keeps each part's sum in the output's format too.
    errors.own[i] +=
        2 * square(format.unit()) / 3 * running_square(facts, i, facts.product_energy[i]);
    errors.bias[i] += format.unit() * std::abs(facts.value[i]) + contract.underflow(format);
  }
}

TEST_OPS_VECTORIZED void add_all(const MulMat& op, const Contract& contract,
                                 const OutputFacts& __restrict facts,
                                 OutputErrors& __restrict errors) {
  if (facts.column.rounded) add_activation_rounding(contract, facts, errors);
  add_weight_rounding(op, contract, facts, errors);
  if (contract.requantized_rows) add_requantization(facts, errors);
  // Floats of so few bits round a run of values of one sign alike: 4-bit ones by up to a fifth.
  const double lean = contract.has_4_bit_activations()             ? 0.2
                      : contract.activations == scaled_e4m3_format ? scaled_e4m3_format.unit() / 2
                                                                   : 0;
  for (size_t i = 0; lean > 0 && i < facts.count; ++i) errors.bias[i] += lean * facts.drift[i];
  RunValues energy;
  find_term_energy(contract, facts, energy);
  add_f32_steps(op, contract, facts, energy, errors);
  add_accumulation(op, contract, facts, energy, errors);
  if (contract.output != f32_format) add_output_rounding(contract, facts, errors);
}

}  // namespace

void add_rounding_errors(const MulMat& op, const Contract& contract, const OutputFacts& facts,
                         OutputErrors& errors) {
  add_all(op, contract, facts, errors);
}

}  // namespace test_ops
