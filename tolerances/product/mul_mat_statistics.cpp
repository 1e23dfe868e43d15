#include "tolerances/product/mul_mat_statistics.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ops/tensor/half.hpp"
#include "reference/blas.hpp"
#include "seeds/vectorized.hpp"
#include "tolerances/limits.hpp"
#include "tolerances/product/fp4_rounding.hpp"

namespace test_ops {
namespace {

/// Rows are padded with zeros to whole groups, so that every loop over a group has one length.
int64_t group_count(const MulMat& op) {
  return (op.k + group_size - 1) / group_size;
}

float group_sum(const float* values) {
  using Four = float __attribute__((vector_size(16)));
  const auto four = [&](int first) {
    return load<Four>(reinterpret_cast<const std::byte*>(values + first));
  };
  const Four lanes = (four(0) + four(4)) + (four(8) + four(12));
  return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

float largest_size(std::span<const float> values) {
  int32_t bits = 0;
  for (const float value : values) bits = std::max(bits, std::bit_cast<int32_t>(value) & INT32_MAX);
  return std::bit_cast<float>(bits);
}

double common_quantum(std::span<const float> values) {
  // Exact data is a multiple of 2^-20, and below 2^10.
  uint32_t bits = 0;
  for (const float value : values) bits |= static_cast<int32_t>(value * 0x1p20F);
  return bits == 0 ? 1 : 0x1p-20 * (bits & -bits);
}

/// Reads one row into `values` and `squares`.
TEST_OPS_VECTORIZED RowFacts read_operand_row(const Sample& sample, const Tensor& tensor,
                                              int64_t row, bool exact, const FloatFormat& format,
                                              std::span<float> values, std::span<float> squares) {
  sample.codecs.read_row(tensor, row, values.first(tensor.shape[0]));
  for (size_t i = 0; i < values.size(); ++i) squares[i] = values[i] * values[i];
  return {
      format == scaled_e4m3_format || (format != f32_format && !format.holds_all<float>(values)),
      exact ? common_quantum(values) : 0};
}

/// The relative variance that rounded scales give a block's dot product.
double relative_scale_variance(const Contract& contract, float step) {
  double variance = square(f32_format.unit()) * 4;
  if (contract.block_scales == f16_format) {
    const double error = std::abs(step - from_f16(to_f16(std::min(step, 65504.0F))));
    const bool flushed = contract.flushes_subnormals && step < f16_format.smallest_normal;
    variance += flushed ? 1 : square(error / step);
  }
  if (contract.scale_products) variance += square(f16_format.unit()) / 3;
  return variance + square(contract.weight_scales.unit()) / 3;
}

float block_step(const Contract& contract, std::span<const float> block) {
  const auto levels = static_cast<float>(contract.activation_levels);
  if (!contract.asymmetric) return largest_size(block) / levels;
  const auto [least, most] = std::ranges::minmax(block);
  return (std::max(most, 0.0F) - std::min(least, 0.0F)) / (2 * levels + 1);
}

void describe_block(ActivationStatistics& out, const Contract& contract, bool exact, int64_t column,
                    int64_t start) {
  const int64_t length = std::min(contract.block, out.values.length - start) & -group_size;
  const float* __restrict x = &out.values.at(column, start);
  float* __restrict residual = &out.residual.at(column, start);
  const float step = block_step(contract, {x, static_cast<size_t>(length)});
  if (step == 0) return;
  for (int64_t i = 0; i < length; ++i) residual[i] = nearest_integer(x[i] / step) * step - x[i];
  const bool lossless = exact && largest_size({residual, static_cast<size_t>(length)}) == 0;
  const double relative = relative_scale_variance(contract, step);
  const double groups = static_cast<double>(length) / group_size;
  for (int64_t i = 0; i < length; i += group_size) {
    const int64_t group = (start + i) / group_size;
    if (contract.truncated_dots) out.step_squares.at(column, group) = step * step;
    if (lossless) continue;
    const float drift = group_sum(residual + i);
    out.residual_sum.at(column, group) = drift;
    // Errors that lean one way count as a larger step, whatever part of them a kernel sees.
    out.step_variance.at(column, group) = std::max(step * step / 12, drift * drift / 64);
    const double energy = out.energy.at(column, group);
    const double sum_energy = square(group_sum(x + i)) / group_size;
    // Cauchy-Schwarz bounds the block's dot product. The f16 sum of a block rounds once more.
    out.scale_variance.at(column, group) =
        static_cast<float>(groups * (relative * (energy + sum_energy) +
                                     square(contract.block_scales.unit()) * sum_energy));
    int ties = 0;
    for (int lane = 0; lane < group_size; ++lane)
      ties += std::abs(residual[i + lane]) > 0.49995F * step;
    out.ties.at(column, group) = step * std::sqrt(static_cast<float>(ties));
    if (contract.scale_products) {
      // The lost part of the product multiplies an integer dot product of 5-bit codes.
      out.columns[column].underflow_variance +=
          square(contract.underflow(f16_format) * 31 / step) / 3 * groups * group_size * energy;
    }
  }
}

TEST_OPS_VECTORIZED void describe_groups(ActivationStatistics& out, int64_t column) {
  for (int64_t group = 0; group < out.energy.length; ++group) {
    const float* x = &out.values.at(column, group * group_size);
    out.energy.at(column, group) = group_sum(&out.squares.at(column, group * group_size));
    out.columns[column].energy += out.energy.at(column, group);
    int balance = 0;
    for (int i = 0; i < group_size; ++i)
      balance += static_cast<int>(x[i] > 0) - static_cast<int>(x[i] < 0);
    // One outlier of the other sign may sit in a one-sided group.
    if (std::abs(balance) < group_size - 2) continue;
    float side = 0;
    for (int i = 0; i < group_size; ++i) side += (x[i] > 0) == (balance > 0) ? std::abs(x[i]) : 0;

    out.one_sided_mean.at(column, group) = side / group_size;
    ++out.columns[column].one_sided_groups;
    out.columns[column].one_sided_size += side;
  }
}

TEST_OPS_VECTORIZED void describe_quantization(ActivationStatistics& out, const Contract& contract,
                                               bool exact, int64_t column) {
  for (int64_t start = 0; start < out.values.length; start += contract.block)
    describe_block(out, contract, exact, column, start);
  double sum = 0;
  double sum_of_squares = 0;
  for (const float variance : out.step_variance.row(column)) {
    sum += variance;
    sum_of_squares += square(variance);
  }
  out.columns[column].effective_length = sum == 0 ? 1 : group_size * sum * sum / sum_of_squares;
}

/// The steps of 4-bit floats are uneven, so their errors lean otherwise than even steps' do.
void describe_fp4_rounding(ActivationStatistics& out, const Type& weights, int64_t column) {
  const std::span<float> residual = out.residual.row(column);
  if (!fp4_residual(weights, out.values.row(column), residual)) return;
  for (int64_t group = 0; group < out.energy.length; ++group) {
    const auto errors = residual.subspan(group * group_size, group_size);
    const float drift = group_sum(errors.data());
    const float energy = std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0F);
    float& variance = out.step_variance.at(column, group);
    variance = std::max({variance, energy / group_size, drift * drift / 64});
  }
}

/// Saves its product.
void drop_if_zero(Table& table) {
  if (largest_size(table.values) == 0) table.values.clear();
}

TEST_OPS_VECTORIZED void describe_weight_groups(WeightStatistics& out, bool unrounded_sums,
                                                int64_t row) {
  const int64_t groups = out.energy.length;
  const float* __restrict offsets = &out.offsets.at(row, 0);
  float* __restrict gain = &out.noise_gain.at(row, 0);
  float* __restrict energy = &out.energy.at(row, 0);
  float* __restrict sum_size = &out.sum_size.at(row, 0);
  const float* values = &out.values.at(row, 0);
  const float* squares = &out.squares.at(row, 0);
  // The plain sums come first, so that the loop after them vectorizes.
  for (int64_t group = 0; group < groups; ++group) {
    sum_size[group] = group_sum(values + group * group_size);
    gain[group] = group_sum(squares + group * group_size);
  }
  for (int64_t group = 0; group < groups; ++group) {
    const float offset_energy = group_size * offsets[group] * offsets[group];
    const float with_codes =
        gain[group] + std::max(offset_energy - 2 * offsets[group] * sum_size[group], 0.0F);
    gain[group] = unrounded_sums ? with_codes : gain[group];
    energy[group] = std::max(with_codes, offset_energy);
    sum_size[group] = std::abs(sum_size[group]) + 2 * group_size * std::abs(offsets[group]);
  }
  out.rows[row].energy = std::reduce(energy, energy + groups, 0.0);
}

void describe_units(WeightStatistics& out, const MulMat& op, int64_t row) {
  for (int64_t start = 0; start < op.k; start += op.type_a.block_size) {
    const auto block = out.squares.row(row).subspan(start, op.type_a.block_size);
    std::fill_n(&out.unit_squares.at(row, start / group_size), op.type_a.block_size / group_size,
                std::ranges::min(block));
  }
}

}  // namespace

bool is_exact_data(const MulMat& op, const Sample& sample) {
  if (sample.draw.profile == Profile::sharp) return op.has_long_sums();
  return sample.draw.profile == Profile::exact &&
         (!op.type_a.quantized() || sample.codecs.of(op.type_a).largest_level() > 0);
}

void multiply(const Table& weights, const Table& activations, Table& out) {
  out.values.clear();
  if (weights.values.empty() || activations.values.empty()) return;
  const int64_t length = weights.length;
  const RowsView<float> a{weights.values.data(), std::ssize(weights.values) / length, length};
  const RowsView<float> b{activations.values.data(), std::ssize(activations.values) / length,
                          length};
  out.reset(b.count, a.count);
  multiply_rows(a, b, length, out.values.data());
}

void ActivationStatistics::describe(const MulMat& op, const Sample& sample,
                                    const Contract& contract, int64_t first_column, int64_t count) {
  const int64_t groups = group_count(op);
  const bool quantizes = contract.activation_levels > 0;
  const bool exact = is_exact_data(op, sample);
  for (Table* table : {&values, &squares}) table->reuse(count, groups * group_size);
  for (Table* table : {&energy, &one_sided_mean}) table->reset(count, groups);
  residual.reset(quantizes ? count : 0, groups * group_size);
  for (Table* table : {&residual_sum, &step_variance, &scale_variance, &ties}) {
    table->reset(quantizes ? count : 0, groups);
  }
  step_squares.reset(contract.truncated_dots ? count : 0, groups);
  columns.assign(count, {});
  for (int64_t j = 0; j < count; ++j) {
    static_cast<RowFacts&>(columns[j]) =
        read_operand_row(sample, sample.input(MulMat::activations), first_column + j, exact,
                         contract.activations, values.row(j), squares.row(j));
    describe_groups(*this, j);
    if (quantizes) describe_quantization(*this, contract, exact, j);
    if (contract.has_4_bit_activations()) describe_fp4_rounding(*this, op.type_a, j);
  }
  for (Table* table : {&ties, &one_sided_mean, &residual_sum, &step_variance, &scale_variance})
    drop_if_zero(*table);
  if (step_variance.values.empty()) residual.values.clear();
  // Exact data has random signs, so a group that happens to be one-sided is no drift.
  if (exact) one_sided_mean.values.clear();
}

void WeightStatistics::describe(const MulMat& op, const Sample& sample, const Contract& contract,
                                const ActivationStatistics& activations, int64_t first_row,
                                int64_t count) {
  const Tensor& tensor = sample.input(MulMat::weights);
  const Codec& codec = sample.codecs.of(op.type_a);
  const int64_t groups = group_count(op);
  const bool exact = is_exact_data(op, sample);
  for (Table* table : {&values, &squares}) table->reuse(count, groups * group_size);
  for (Table* table : {&offsets, &noise_gain, &energy, &sum_size}) table->reset(count, groups);
  norm.reset(activations.ties.values.empty() ? 0 : count, groups);
  unit_squares.reset(contract.truncated_dots && op.type_a.quantized() ? count : 0, groups);
  rows.resize(count);
  for (int64_t i = 0; i < count; ++i) {
    rows[i] = read_operand_row(sample, tensor, first_row + i, exact, contract.weights,
                               values.row(i), squares.row(i));
    if (contract.requantized_rows) rows[i].largest = largest_size(values.row(i));
    if (codec.has_offsets()) codec.decode_offsets(tensor.row(first_row + i), offsets.row(i));
    if (!unit_squares.values.empty()) describe_units(*this, op, i);
    describe_weight_groups(*this, contract.unrounded_sums, i);
  }
  for (size_t i = 0; i < norm.values.size(); ++i) norm.values[i] = std::sqrt(noise_gain.values[i]);
}

}  // namespace test_ops
