#include "reference/product/mul_mat.hpp"

#include <cmath>

#include "reference/blas.hpp"

namespace test_ops {
namespace {

template <typename Number>
void dequantize_rows(const Sample& sample, const Tensor& tensor, int64_t first, int64_t count,
                     std::vector<Number>& out) {
  const int64_t k = tensor.shape[0];
  out.resize(count * k);
  if constexpr (std::is_same_v<Number, float>) {
    for (int64_t i = 0; i < count; ++i) {
      sample.codecs.read_row(tensor, first + i, std::span(out).subspan(i * k, k));
    }
  } else {
    std::vector<float> narrow;
    dequantize_rows(sample, tensor, first, count, narrow);
    std::ranges::copy(narrow, out.begin());
  }
}

/// Adds the product of the dequantized rows and columns to `out`, whose columns are m long.
template <typename Number>
void add_tile(const MulMat& op, const std::vector<Number>& weights,
              const std::vector<Number>& activations, std::vector<Number>& piece, double* out) {
  const int64_t rows = std::ssize(weights) / op.k;
  const int64_t columns = std::ssize(activations) / op.k;
  piece.resize(rows * columns);
  for (int64_t start = 0; start < op.k; start += reference_chain) {
    multiply_rows(RowsView<Number>{&weights[start], rows, op.k},
                  RowsView<Number>{&activations[start], columns, op.k},
                  std::min(reference_chain, op.k - start), piece.data());
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = 0; i < rows; ++i) out[j * op.m + i] += piece[j * rows + i];
    }
  }
}

template <typename Number>
Values blas_product(const MulMat& op, const Sample& sample) {
  Values out(op.m * op.n * op.batches());
  std::vector<Number> weights;
  std::vector<Number> activations;
  std::vector<Number> piece;
  for_each_column_tile(op, [&](int64_t first_column, int64_t columns) {
    dequantize_rows(sample, sample.input(MulMat::activations), first_column, columns, activations);
    for (int64_t first = 0, tile = rows_per_tile(op); first < op.m; first += tile) {
      dequantize_rows(sample, sample.input(MulMat::weights),
                      op.weight_batch(first_column / op.n) * op.m + first,
                      std::min(tile, op.m - first), weights);
      add_tile(op, weights, activations, piece, &out[first_column * op.m + first]);
    }
  });
  for (double& value : out) value *= static_cast<double>(op.o);
  return out;
}

}  // namespace

PlainDot plain_dot(const MulMat& op, const Sample& sample, int64_t index) {
  const int64_t column = index / op.m;
  std::vector<float> w(op.k);
  std::vector<float> x(op.k);
  sample.codecs.read_row(sample.input(MulMat::weights),
                         op.weight_batch(column / op.n) * op.m + index % op.m, w);
  sample.codecs.read_row(sample.input(MulMat::activations), column, x);
  PlainDot dot;
  for (int64_t l = 0; l < op.k; ++l) {
    const double product = static_cast<double>(op.o) * w[l] * x[l];
    dot.value += product;
    dot.magnitude += std::abs(product);
  }
  return dot;
}

bool confirms(const MulMat& op, const Sample& sample, int64_t index, double value) {
  const PlainDot dot = plain_dot(op, sample, index);
  return std::abs(dot.value - value) <= 16 * 0x1p-24 * dot.magnitude;
}

Values reference(const MulMat& op, const Sample& sample, ReferenceMode mode) {
  if (mode == ReferenceMode::f32) return blas_product<float>(op, sample);
  if (mode == ReferenceMode::f64) return blas_product<double>(op, sample);
  Values out(op.m * op.n * op.batches());
  for (int64_t i = 0; i < std::ssize(out); ++i) out[i] = plain_dot(op, sample, i).value;
  return out;
}

}  // namespace test_ops
