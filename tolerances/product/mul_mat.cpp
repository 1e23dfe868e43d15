// The error model of MUL_MAT. Take an output y = sum(w * x), with T = sum((w * x)^2), and let u be
// the unit roundoff of a format. Each source adds a variance, unless it is called a bias:
//
// - Activations quantized in steps of s: s^2 / 12 * sum(w^2) for each block, or the real residual
//   W (Q(x) - x) and a step for each tie, if that is more. A column shares these errors. Where
//   offsets multiply unrounded sums, w - offset takes the place of w if that gives more.
// - Scales and sums in f16: their relative error squared, times the Cauchy-Schwarz bound
//   sum(w^2) * sum(x^2) of each block.
// - Operands in a narrow float: u^2 / 3 * T. Equal codes round alike, so quantized weights get the
//   Cauchy-Schwarz bound. Truncation adds a bias of 2u * |y|.
// - An accumulator that rounds r times: r * u^2 / 3 * (y^2 / 2 + T + drift^2), where the drift is
//   how far runs of one sign carry the sum. Truncation adds a bias of 2r * u times the peak.
// - The reference: the same with r at most 256, since it adds its pieces in double.
// - A narrow output: a bias of u * |y|, and two roundings of the running sum.
// - Adding o equal products: a bias of (o + 1) / 2 * u * |y|.
//
// A term is zero where its rounding provably does nothing. The errors are sub-Gaussian, so the
// bounds of limits.hpp turn them into a limit for each output and one for their total.

#include "tolerances/product/mul_mat.hpp"

#include "reference/product/mul_mat.hpp"
#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"
#include "tolerances/product/mul_mat_terms.hpp"
#include "tolerances/product/single_products.hpp"

namespace test_ops {
namespace {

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
      for (int64_t i = 0; i < rows; i += most_run_outputs) {
        describe_rows(std::span(w_.rows).subspan(i, std::min<size_t>(most_run_outputs, rows - i)));
        for (int64_t j = 0; j < count; ++j)
          add_run((first_column + j) * op_.m + first + i, j * rows + i, j,
                  &row_variance_[first_row + i]);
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

  void describe_rows(std::span<const RowFacts> rows) {
    facts_.count = rows.size();
    for (size_t i = 0; i < rows.size(); ++i) {
      facts_.row_rounded[i] = rows[i].rounded ? 1 : 0;
      facts_.row_quantum[i] = rows[i].quantum;
      facts_.row_energy[i] = rows[i].energy;
      facts_.row_largest[i] = rows[i].largest;
    }
  }

  /// The run starts at `index` among the outputs, and at `at` in the tables.
  TEST_OPS_VECTORIZED void add_run(int64_t index, int64_t at, int64_t column,
                                   double* row_variance) {
    const size_t count = facts_.count;
    const auto repeats = static_cast<double>(op_.o);
    const auto read = [&](const Table& table, RunValues& to) {
      std::copy_n(table.run_at(at), count, to.begin());
    };
    std::copy_n(&expected_[index], count, facts_.value.begin());
    for (size_t i = 0; op_.o > 1 && i < count; ++i) facts_.value[i] /= repeats;
    read(product_energy_, facts_.product_energy);
    read(group_energy_, facts_.group_energy);
    read(drift_, facts_.drift);
    facts_.column = x_.columns[column];
    read(truncation_variance_, errors_.own);
    read(scale_variance_, errors_.along_column);
    for (size_t i = 0; i < count; ++i) {
      errors_.along_column[i] += facts_.column.underflow_variance;
      errors_.along_row[i] = errors_.bias[i] = 0;
    }
    add_rounding_errors(op_, contract_, facts_, errors_);
    find_limits(at, &limits_[index]);

    const auto total = [&](const auto& terms) {
      return sum_in_lanes(count, [&](size_t i) { return double{terms[i]}; });
    };
    totals_.bias_energy += sum_in_lanes(count, [&](size_t i) { return square(errors_.bias[i]); });
    const RunValues& own = errors_.own;
    totals_.own.add_clusters(total(own),
                             sum_in_lanes(count, [&](size_t i) { return square(own[i]); }),
                             largest_in_lanes(count, 0, [&](size_t i) { return own[i]; }));
    for (size_t i = 0; i < count; ++i) row_variance[i] += errors_.along_row[i];
    columns_[column].quantization += total(step_variance_.run_at(at));
    columns_[column].shared += total(errors_.along_column);
  }

  /// Adds what quantizing the activations does.
  void find_limits(int64_t at, double* __restrict limits) {
    const float* whole = residual_.run_at(at);
    const float* of_offsets = offset_residual_.run_at(at);
    const float* ties = tie_slack_.run_at(at);
    const float* steps = step_variance_.run_at(at);
    const auto residual = [&](size_t i) {
      return std::max(std::abs(double{whole[i]}), std::abs(double{whole[i]} - of_offsets[i])) +
             ties[i];
    };
    const size_t count = facts_.count;
    const auto repeats = static_cast<double>(op_.o);
    const double sigmas = totals_.sigmas;
    for (size_t i = 0; i < count; ++i) {
      const double rest = errors_.own[i] + errors_.along_column[i] + errors_.along_row[i];
      limits[i] = repeats * (errors_.bias[i] + std::max(sigmas * std::sqrt(steps[i] + rest),
                                                        residual(i) + sigmas * std::sqrt(rest)));
    }
    totals_.residual_energy += sum_in_lanes(count, [&](size_t i) { return square(residual(i)); });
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
  bool has_offsets_;

  ActivationStatistics x_;
  WeightStatistics w_;
  Table product_energy_, group_energy_, drift_, residual_, offset_residual_, step_variance_,
      scale_variance_, tie_slack_, truncation_variance_;

  OutputFacts facts_;
  OutputErrors errors_;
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
  if (op.one_hot && sample.draw.profile == Profile::exact && !op.type_b.quantized() &&
      is_exact_data(op, sample))
    return single_product_limits(op, sample, contract);
  ProductErrors errors(expected.size());
  Values element = errors.add(op, sample, expected, contract);
  return errors.limits(std::move(element), static_cast<double>(op.o));
}

}  // namespace test_ops
