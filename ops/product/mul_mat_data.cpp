// The input data of MUL_MAT. Stored seeds depend on every draw here, and on their order.

#include "ops/product/mul_mat_data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/data/row_draws.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

constexpr float activation_outlier_size = 64;
constexpr float extreme_size = 1e4F;

enum class Segment { plain, zero, same_sign, saturated, outlier, outlier_over_same_sign };

/// Zero blocks hunt divisions by a zero scale; same-sign and saturated runs hunt narrow sums and
/// lost offsets; outliers hunt scales taken from the wrong block or from part of one.
void shape_segment(Stream& stream, Segment kind, float outlier_size, std::span<float> values) {
  const float sign = stream.sign();
  const float size = power_of_two(stream.between(-2, 0));
  for (float& value : values) {
    if (kind == Segment::zero) {
      value = 0;
    } else if (kind == Segment::saturated) {
      value = sign * (1 - std::abs(value) / 8);
    } else if (kind == Segment::plain || kind == Segment::outlier) {
      value *= size;
    } else {
      value = sign * size * std::abs(value);
    }
  }
  if (kind == Segment::outlier || kind == Segment::outlier_over_same_sign) {
    const float outlier = stream.sign() * outlier_size;
    values[stream.below(std::ssize(values))] = outlier * (1 - std::abs(stream.uniform()) / 2);
  }
}

void make_row_hard(Stream& stream, float outlier_size, std::span<float> row) {
  // Any longer, and a sum of one sign could leave the range of f16.
  constexpr size_t longest_run = 8192;
  const size_t length = stream.pick(std::array<size_t, 5>{32, 32, 64, 256, longest_run});
  for (size_t start = 0; start < row.size(); start += length) {
    auto kind = static_cast<Segment>(stream.below(6));
    const bool blanks_row = kind == Segment::zero && length >= row.size();
    if ((blanks_row && !stream.one_in(4)) || start >= 2 * longest_run) kind = Segment::plain;
    shape_segment(stream, kind, outlier_size,
                  row.subspan(start, std::min(length, row.size() - start)));
  }
}

/// Integers from 1 to `largest` in size. None is zero, so that every product counts.
void fill_integers(Stream& stream, int largest, std::span<float> row) {
  stream.fill_coarse_uniform(row);
  for (float& value : row) {
    const int size = static_cast<int>(std::abs(value) * static_cast<float>(largest)) + 1;
    value = std::copysign(static_cast<float>(size), value);
  }
}

/// Blocks of 16 to 256 all quantize to 8 bits without loss, and their sums fit in f16.
void fill_lossless(Stream& stream, int spread, std::span<float> row) {
  fill_integers(stream, 32, row);
  const int exponent = stream.between(-8, -6);
  float scale = 0;
  for (size_t start = 0; start < row.size(); start += group_size) {
    if (start % 256 == 0) scale = power_of_two(exponent + stream.between(0, spread));
    const auto group = row.subspan(start, std::min<size_t>(group_size, row.size() - start));
    const float peak = 127 * stream.sign();
    group[stream.below(std::ssize(group))] = peak;
    for (float& value : group) value *= scale;
  }
}

/// Scales differ along a row only where f32 sums have the room to stay exact.
int exponent_spread(const MulMat& op, const Codec& codec) {
  const int64_t level = codec.largest_level();
  return level * level * op.k <= int64_t{1} << 32 ? 1 : 0;
}

void write_exact_blocks(const MulMat& op, const Codec& codec, Stream& stream, std::byte* row) {
  const auto level_bits =
      static_cast<int>(std::bit_width(static_cast<unsigned>(codec.largest_level() - 1)));
  const int exponent = stream.between(-1, 3) - level_bits;
  const int spread = exponent_spread(op, codec);
  for (int64_t start = 0; start < op.k; start += op.type_a.block_size) {
    codec.write_exact(stream, exponent + stream.between(0, spread), row + op.type_a.bytes(start));
  }
}

/// Correct kernels read past the end of a quantized row, and multiply what they find by zero.
void fill_gap(const MulMat& op, const Codec& codec, Stream& stream, std::byte* row) {
  std::vector<float> gap(op.k_v - op.k);
  stream.fill_coarse_uniform(gap);
  codec.encode(gap, row + op.type_a.bytes(op.k));
}

/// The rows of a cache that a slice leaves out hold valid blocks too.
void fill_unused_rows(const MulMat& op, const Tensor& weights) {
  if (!weights.type.quantized()) return;
  for (int64_t first = 0; first < weights.rows(); first += op.m) {
    for (int64_t row = op.m; row < op.m_v; ++row) {
      std::copy_n(weights.row(first + row % op.m), weights.type.bytes(std::max(op.k, op.k_v)),
                  weights.row(first) + row * weights.strides[1]);
    }
  }
}

/// Consecutive rows of the model's matrices, which take turns from sample to sample.
bool copy_model_weights(const MulMat& op, const Sample& sample, const Tensor& tensor,
                        Stream& stream) {
  const auto matrices = sample.weights->matrices(op.type_a, op.k);
  if (matrices.empty() || op.per[0] != 0 || op.k_v > 0 || op.m_v > 0) return false;
  Stream chooser(sample.key, 0, UINT16_MAX);
  const auto matrix = matrices[(chooser.word() + sample.draw.index) % matrices.size()];
  const int64_t row_bytes = op.type_a.bytes(op.k);
  const int64_t rows = std::ssize(matrix) / row_bytes;
  const int64_t first = stream.below(std::max<int64_t>(rows - tensor.rows(), 0) + 1);
  for (int64_t row = 0; row < tensor.rows(); ++row) {
    std::copy_n(&matrix[(first + row) % rows * row_bytes], row_bytes, tensor.row(row));
  }
  return true;
}

/// Huge columns overflow f16 block sums and accumulators; tiny ones underflow f16 scales.
void make_column_extreme(Stream& stream, int64_t column, std::span<float> values) {
  if (column % 2 == 1) {
    for (float& value : values) value *= 0x1p-20F;
    return;
  }
  const float sign = stream.sign();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = extreme_size * (i / 32 % 2 == 0 ? sign * std::abs(values[i]) : values[i]);
  }
}

/// As in real models, one activation is past the range of f16, and the rest are not.
void make_column_overflow(Stream& stream, std::span<float> values) {
  rescale(values, 1024);
  values[edge_biased_lane(stream, std::ssize(values))] = stream.sign() * overflow_size;
}

/// With a column for each position, every weight is read back by itself.
void make_column_one_hot(Stream& stream, int64_t column, int64_t columns, std::span<float> values) {
  const int64_t k = std::ssize(values);
  const int64_t kept =
      columns >= k || column == 0 ? k - 1 - column % k : edge_biased_lane(stream, k);
  const float peak = std::ranges::max(values, {}, [](float value) { return std::abs(value); });
  std::ranges::fill(values, 0);
  values[kept] = peak;
}

float largest_activation(Profile profile) {
  // In the order of the profiles. GCC 12 turns a chain of comparisons into a read past its table.
  constexpr std::array<float, 6> sizes = {
      1, 1, activation_outlier_size, extreme_size, 1, overflow_size};
  return sizes.at(static_cast<size_t>(profile));
}

}  // namespace

void generate_weights(const MulMat& op, const Sample& sample, uint16_t input) {
  const Tensor& tensor = sample.input(input);
  const Codec& codec = sample.codecs.of(tensor.type);
  const Profile profile = sample.draw.profile;
  const bool quantized = tensor.type.quantized();
  Stream stream = sample.stream(input);
  if (profile == Profile::model && copy_model_weights(op, sample, tensor, stream)) return;
  std::vector<float> values(op.k);
  for (int64_t row = 0; row < tensor.rows(); ++row) {
    if (quantized && op.k_v > 0) fill_gap(op, codec, stream, tensor.row(row));
    if (profile == Profile::exact && codec.largest_level() > 0) {
      write_exact_blocks(op, codec, stream, tensor.row(row));
      continue;
    }
    if (quantized) {
      stream.fill_coarse_uniform(values);
    } else if (profile == Profile::exact) {
      fill_integers(stream, 3, values);
    } else {
      stream.fill_uniform(values);
    }
    if (profile == Profile::hard) make_row_hard(stream, 4, values);
    sample.codecs.write_row(tensor, row, values);
  }
  fill_unused_rows(op, tensor);
}

void generate_activations(const MulMat& op, const Sample& sample, uint16_t input, float amax) {
  const Tensor& tensor = sample.input(input);
  const Profile profile = sample.draw.profile;
  const int spread = exponent_spread(op, sample.codecs.of(op.type_a));
  Stream stream = sample.stream(input);
  std::vector<float> values(op.k);
  for (int64_t column = 0; column < tensor.rows(); ++column) {
    if (profile != Profile::exact) {
      stream.fill_uniform(values);
    } else if (op.type_a.quantized()) {
      fill_lossless(stream, spread, values);
    } else {
      fill_integers(stream, 3, values);
    }
    if (profile == Profile::uniform && op.src1 != MulMat{}.src1)
      rescale(values, 0.5F, static_cast<float>(op.src1[0] + op.src1[1]) / 2);
    if (profile == Profile::hard) make_row_hard(stream, activation_outlier_size, values);
    if (profile == Profile::extreme) make_column_extreme(stream, column, values);
    if (profile == Profile::overflow && tensor.type.name != "f16")
      make_column_overflow(stream, values);
    if (profile == Profile::exact && op.one_hot)
      make_column_one_hot(stream, column, tensor.rows(), values);
    if (profile != Profile::exact && amax != 1) rescale(values, amax / largest_activation(profile));
    sample.codecs.write_row(tensor, column, values);
  }
}

void draw_factors(const Sample& sample, uint16_t weights, uint16_t activations) {
  MulMat op{.type_a = sample.input(weights).type, .k = sample.input(weights).shape[0]};
  generate_weights(op, sample, weights);
  op.k = sample.input(activations).shape[0];
  generate_activations(op, sample, activations);
}

void MulMat::generate(const Sample& sample) const {
  generate_weights(*this, sample, weights);
  generate_activations(*this, sample, activations);
}

/// Each product and each sum is exact in f32, so that only a narrower result rounds.
void MulMat::sharpen(const Sample& sample) const {
  if (!has_long_sums()) return;
  for (const uint16_t input : {weights, activations}) {
    Stream stream = sample.second_stream(input);
    sample.fill_rows(input, stream, [](int64_t /*row*/, std::span<float> values) {
      for (float& value : values) value = nearest_integer(64 * value) / 64;
    });
  }
}

double MulMat::shared_roundings(Profile profile) const {
  // Activations of one sign make all the outputs of a row alike.
  if ((profile != Profile::uniform && profile != Profile::sharp) || !has_float_operands() ||
      src1[0] != -src1[1])
    return INFINITY;
  // The roundings of an operand do not quite cancel: this is seven standard deviations.
  const auto left_of = [&](int64_t rows) { return 5.5 / std::sqrt(static_cast<double>(rows * k)); };
  return 0.125 + left_of(m) + left_of(n);
}

void write_hadamard_matrix(const Sample& sample, uint16_t input) {
  const Tensor& matrix = sample.input(input);
  std::vector<float> row(matrix.shape[0]);
  const float size = 1 / std::sqrt(static_cast<float>(row.size()));
  for (int64_t i = 0; i < matrix.rows(); ++i) {
    for (int64_t j = 0; j < matrix.shape[0]; ++j)
      row[j] = std::popcount(static_cast<uint64_t>(i & j)) % 2 == 0 ? size : -size;
    sample.codecs.write_row(matrix, i, row);
  }
}

}  // namespace test_ops
