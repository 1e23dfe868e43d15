#pragma once

#include <array>
#include <span>
#include <vector>

#include "ops/product/mul_mat.hpp"
#include "tolerances/contract.hpp"

// What the MUL_MAT model needs to know of each operand. Each term of the model is the product of a
// table of the weights and a table of the activations.
namespace test_ops {

inline constexpr size_t most_run_outputs = 64;

/// Rows of equal length. One that was never sized stands for all zeros.
struct Table {
  int64_t length = 0;
  std::vector<float> values;

  void reset(int64_t rows, int64_t row_length) {
    values.clear();
    reuse(rows, row_length);
  }
  /// For a table in which every tile overwrites the same places, and leaves the same padding.
  void reuse(int64_t rows, int64_t row_length) {
    length = row_length;
    values.resize(rows * row_length);
  }
  std::span<float> row(int64_t index) { return std::span(values).subspan(index * length, length); }
  float& at(int64_t index, int64_t position) { return values[index * length + position]; }
  /// At most `most_run_outputs` values may be read from there.
  const float* run_at(int64_t index) const {
    static constexpr std::array<float, most_run_outputs> zeros{};
    return values.empty() ? zeros.data() : &values[index];
  }
};

/// out[j][i] = weights[i] . activations[j]
void multiply(const Table& weights, const Table& activations, Table& out);

/// Whether the sample is of the exact profile, in a type whose blocks we can write.
bool is_exact_data(const MulMat& op, const Sample& sample);

struct RowFacts {
  /// Whether the contract's format cannot hold every value.
  bool rounded = false;
  /// A power of two that divides every value; 0 unless the data is exact.
  double quantum = 0;
  double energy = 0;
  /// Of weights, where the contract quantizes their rows again.
  double largest = 0;
};

struct ActivationStatistics {
  Table values;
  Table squares;
  /// Q(x) - x, if the contract quantizes.
  Table residual;

  // For each group.
  Table energy;
  Table residual_sum;
  /// The variance of one quantization error.
  Table step_variance;
  /// Times the weights' energy: the variance from rounded scales and sums.
  Table scale_variance;
  /// The squared step, where the block's dot product may be truncated.
  Table step_squares;
  /// The norm of the steps at values that may round either way.
  Table ties;
  /// The size of the mean, in groups whose values share a sign.
  Table one_sided_mean;

  struct Column : RowFacts {
    int64_t one_sided_groups = 0;
    /// The sum of the values in those groups.
    double one_sided_size = 0;
    /// The number of equal quantization errors that would vary as this column's do.
    double effective_length = 0;
    /// From products of scales that underflow.
    double underflow_variance = 0;
  };
  std::vector<Column> columns;

  void describe(const MulMat& op, const Sample& sample, const Contract& contract,
                int64_t first_column, int64_t count);
};

struct WeightStatistics {
  Table values;
  Table squares;

  // For each group.
  Table offsets;
  /// The energy of what multiplies the quantization errors.
  Table noise_gain;
  /// The largest energy of the weights, the weights without their offset, and the offset.
  Table energy;
  Table norm;
  /// The size of the sum, with the offsets counted apart.
  Table sum_size;
  /// The square of the smallest weight of the block, which bounds its unit.
  Table unit_squares;

  std::vector<RowFacts> rows;

  /// Fills only the tables that meet one of `activations`.
  void describe(const MulMat& op, const Sample& sample, const Contract& contract,
                const ActivationStatistics& activations, int64_t first_row, int64_t count);
};

}  // namespace test_ops
