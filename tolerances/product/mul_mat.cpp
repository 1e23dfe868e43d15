// The error model of MUL_MAT. docs/verdict.md derives each term.

#include "tolerances/product/mul_mat.hpp"

#include "reference/product/mul_mat.hpp"
#include "tolerances/product/mul_mat_statistics.hpp"
#include "tolerances/product/single_products.hpp"

namespace test_ops {
namespace {

/// The variance of an error that is uniform up to 1.
constexpr double third = 1.0 / 3;

/// What the inputs say of one output.
struct OutputFacts {
  double value;
  /// The sum of its squared products.
  double product_energy;
  /// The same, with the codes and offsets of the weights taken apart.
  double split_energy;
  /// The Cauchy-Schwarz bound on the squared dot products of its groups.
  double group_energy;
  /// How far one-sided groups can carry a running sum.
  double drift;
  const RowFacts& row;
  const ActivationStatistics::Column& column;

  /// The mean square of a running sum whose terms have this energy.
  double running_square(double energy) const { return square(value) / 2 + energy + square(drift); }
};

/// The error of one output, by how it is shared with other outputs. All but `bias` are variances.
struct OutputError {
  double own = 0;
  double along_column = 0;
  double along_row = 0;
  double bias = 0;
};

/// Sums of exact data stay exact while they fit in the significand. Given its end, a running sum
/// of terms with random signs is a Brownian bridge, in whatever order they are added.
bool sums_are_exact(const OutputFacts& facts, const FloatFormat& format, double energy) {
  const double room = facts.row.quantum * facts.column.quantum / format.unit();
  return room * (room - std::abs(facts.value)) > 14 * energy;
}

/// What all sums of a product have in common. Divisions are too slow to repeat for each output.
struct SumFacts {
  SumFacts(const MulMat& op, const Contract& contract)
      : chain_share(std::min(4.0 * reference_chain / static_cast<double>(op.k), 1.0)),
        roundings_per_term(1 / static_cast<double>(contract.terms_per_rounding)),
        roundings(static_cast<double>(op.k) * roundings_per_term + 4) {}

  /// The reference adds short chains, each with up to a few times its share of the energy.
  double chain_share;
  double roundings_per_term;
  double roundings;
};

void add_accumulation(const MulMat& op, const Contract& contract, const SumFacts& sums,
                      const OutputFacts& facts, OutputError& error) {
  const bool quantizes = contract.activation_levels > 0;
  const double energy = quantizes ? facts.split_energy : facts.product_energy;
  const double running_square = facts.running_square(energy);
  const double f32_variance = square(f32_format.unit()) / 3;
  // Final scalings and additions, on both sides.
  const bool whole_numbers = quantizes && sums_are_exact(facts, f32_format, energy);
  error.own += f32_variance * (whole_numbers ? 4 : 17) * running_square;
  // Adding one value again and again rounds the same way each time.
  if (op.o > 1)
    error.bias += static_cast<double>(op.o + 1) / 2 * f32_format.unit() * std::abs(facts.value);
  if (!sums_are_exact(facts, f32_format, sums.chain_share * facts.product_energy)) {
    error.own += f32_variance * static_cast<double>(std::min(op.k, reference_chain)) *
                 (facts.product_energy + square(facts.drift));
  }
  const FloatFormat& format = contract.accumulator;
  const bool inputs_round = facts.row.rounded || facts.column.rounded;
  if (!inputs_round && sums_are_exact(facts, format, energy)) return;
  error.own += sums.roundings *
               (square(format.unit()) * running_square + square(contract.underflow(format))) *
               third;
  if (facts.drift == 0 && !format.truncates) return;
  const double peak = std::abs(facts.value) + facts.drift + 2 * std::sqrt(energy);
  // Small terms of one sign can all be lost in a large sum.
  const double one_sided =
      static_cast<double>(facts.column.one_sided_groups * group_size) * sums.roundings_per_term;
  error.bias += std::min(facts.drift, one_sided * format.unit() * peak);
  if (format.truncates) error.bias += 2 * sums.roundings * format.unit() * peak;
}

void add_float_rounding(const MulMat& op, const Contract& contract, const OutputFacts& facts,
                        OutputError& error) {
  const auto variance = [&](const FloatFormat& format, double energy, double other_energy) {
    const double unit = format.worst_error();
    if (format.truncates) error.bias += unit * std::abs(facts.value);
    return (square(unit) * energy + square(contract.underflow(format)) * other_energy) * third;
  };
  if (facts.column.rounded) {
    error.along_column += variance(contract.activations, facts.product_energy, facts.row.energy);
  }
  // Equal codes round alike, and a scale's error is shared by its whole block.
  if (op.type_a.quantized() && (facts.row.rounded || facts.row.quantum == 0)) {
    error.along_row +=
        variance(contract.weights, 4 * facts.group_energy, group_size * facts.column.energy);
  } else if (facts.row.rounded) {
    error.along_row += variance(contract.weights, facts.product_energy, facts.column.energy);
  }
}

/// A weight is off by half a step at most, and those that meet values of one sign may lean alike.
void add_requantization(const OutputFacts& facts, OutputError& error) {
  const double half_step = facts.row.largest / 254;
  error.along_row += square(half_step) * facts.column.energy;
  error.bias += half_step * facts.column.one_sided_size;
}

void add_output_rounding(const Contract& contract, const OutputFacts& facts, OutputError& error) {
  const FloatFormat& format = contract.output;
  const bool inputs_round = facts.row.rounded || facts.column.rounded;
  if (format == f32_format ||
      (!inputs_round && sums_are_exact(facts, format, facts.product_energy)))
    return;
  // Where cuBLAS splits k, it keeps each part's sum in the output's format too.
  error.own += 2 * square(format.unit()) / 3 * facts.running_square(facts.product_energy);
  error.bias += format.unit() * std::abs(facts.value) + contract.underflow(format);
}

/// Adds the errors of one product to `totals`, and finds the limits of its outputs.
class MulMatModel {
 public:
  MulMatModel(const MulMat& op, const Sample& sample, const Values& expected,
              const Contract& contract, ProductErrors& totals)
      : op_(op),
        sample_(sample),
        expected_(expected),
        contract_(contract),
        totals_(totals),
        sums_(op, contract),
        has_offsets_(sample.codecs.of(op.type_a).has_offsets()),
        row_variance_(sample.input(MulMat::weights).rows()),
        limits_(expected.size()) {}

  Values element_limits() {
    for_each_column_tile(op_, [&](int64_t first, int64_t count) { add_columns(first, count); });
    for (const double variance : row_variance_) totals_.by_rows.add_cluster(variance);
    return std::move(limits_);
  }

 private:
  void add_columns(int64_t first_column, int64_t count) {
    x_.describe(op_, sample_, contract_, first_column, count);
    columns_.assign(count, {});
    const int64_t tile = rows_per_tile(op_);
    for (int64_t first = 0; first < op_.m; first += tile) {
      const int64_t rows = std::min(tile, op_.m - first);
      const int64_t first_row = op_.weight_batch(first_column / op_.n) * op_.m + first;
      w_.describe(op_, sample_, contract_, x_, first_row, rows);
      multiply_tables();
      for (int64_t j = 0; j < count; ++j) {
        for (int64_t i = 0; i < rows; ++i) {
          add_output((first_column + j) * op_.m + first + i, i, j, row_variance_[first_row + i]);
        }
      }
    }
    for (int64_t j = 0; j < count; ++j) {
      const ColumnTotals& column = columns_[j];
      totals_.by_columns.add_cluster(column.shared);
      const double total = column.quantization + column.shared;
      const bool spread =
          column.quantization > column.shared && !(has_offsets_ && contract_.unrounded_sums);
      // Random rows spread the errors over many directions (Marchenko-Pastur); offsets do not.
      const double concentration = square(1 / std::sqrt(static_cast<double>(op_.m)) +
                                          1 / std::sqrt(x_.columns[j].effective_length));
      totals_.statistical.add_cluster(total, spread ? std::min(concentration, 1.0) : 1);
    }
  }

  void multiply_tables() {
    multiply(w_.squares, x_.squares, product_energy_);
    multiply(w_.energy, x_.energy, group_energy_);
    multiply(w_.sum_size, x_.one_sided_mean, drift_);
    multiply(w_.values, x_.residual, residual_);
    multiply(w_.noise_gain, x_.step_variance, step_variance_);
    multiply(w_.energy, x_.scale_variance, scale_variance_);
    multiply(w_.norm, x_.ties, tie_slack_);
    multiply(w_.unit_squares, x_.step_squares, truncation_variance_);
    if (has_offsets_ && contract_.unrounded_sums)
      multiply(w_.offsets, x_.residual_sum, offset_residual_);
  }

  void add_output(int64_t index, int64_t i, int64_t j, double& row_variance) {
    const int64_t at = j * std::ssize(w_.rows) + i;
    const auto repeats = static_cast<double>(op_.o);
    const OutputFacts facts{op_.o == 1 ? expected_[index] : expected_[index] / repeats,
                            product_energy_[at],
                            std::max(product_energy_[at], group_energy_[at] / group_size),
                            group_energy_[at],
                            drift_[at],
                            w_.rows[i],
                            x_.columns[j]};
    OutputError error{.own = truncation_variance_[at],
                      .along_column = scale_variance_[at] + facts.column.underflow_variance};
    add_float_rounding(op_, contract_, facts, error);
    if (contract_.requantized_rows) add_requantization(facts, error);
    // Under another choice of scale, 4-bit values of one sign may all lean by a fifth.
    if (contract_.has_4_bit_activations()) error.bias += facts.drift / 5;
    add_accumulation(op_, contract_, sums_, facts, error);
    add_output_rounding(contract_, facts, error);

    const double residual =
        std::max(std::abs(residual_[at]), std::abs(residual_[at] - offset_residual_[at])) +
        tie_slack_[at];
    const double rest = error.own + error.along_column + error.along_row;
    const double spread = totals_.sigmas * std::sqrt(rest);
    const double with_steps =
        step_variance_[at] == 0 ? spread : totals_.sigmas * std::sqrt(step_variance_[at] + rest);
    limits_[index] = repeats * (error.bias + std::max(with_steps, residual + spread));
    totals_.residual_energy += square(residual);
    totals_.bias_energy += square(error.bias);
    totals_.own.add_cluster(error.own);
    row_variance += error.along_row;
    columns_[j].quantization += step_variance_[at];
    columns_[j].shared += error.along_column;
  }

  struct ColumnTotals {
    double quantization = 0;
    double shared = 0;
  };

  const MulMat& op_;
  const Sample& sample_;
  const Values& expected_;
  const Contract& contract_;
  ProductErrors& totals_;
  SumFacts sums_;
  bool has_offsets_;

  ActivationStatistics x_;
  WeightStatistics w_;
  Table product_energy_, group_energy_, drift_, residual_, offset_residual_, step_variance_,
      scale_variance_, tie_slack_, truncation_variance_;

  std::vector<double> row_variance_;
  std::vector<ColumnTotals> columns_;
  Values limits_;
};

}  // namespace

Values ProductErrors::add(const MulMat& op, const Sample& sample, const Values& expected,
                          const Contract& contract) {
  return MulMatModel(op, sample, expected, contract, *this).element_limits();
}

Limits ProductErrors::limits(Values element, double repeats) const {
  // Either bound on the quantization holds: its statistics, or what it really does here.
  const double quantization =
      std::max(statistical.norm(), std::sqrt(residual_energy) + by_columns.norm());
  return {std::move(element),
          square(repeats * (quantization + by_rows.norm() + own.norm() + std::sqrt(bias_energy))),
          square(repeats) * (statistical.mean() + by_rows.mean() + own.mean())};
}

Limits error_limits(const MulMat& op, const Sample& sample, const Values& expected,
                    const Contract& contract) {
  // In a block type the hot value is rounded, and its neighbours need not stay zero.
  if (op.one_hot && !op.type_b.quantized() && is_exact_data(op, sample))
    return single_product_limits(op, sample, contract);
  ProductErrors errors(expected.size());
  Values element = errors.add(op, sample, expected, contract);
  return errors.limits(std::move(element), static_cast<double>(op.o));
}

}  // namespace test_ops
