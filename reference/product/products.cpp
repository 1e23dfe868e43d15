// The products of matrices, as nodes of a graph.
#include "ops/product/routing.hpp"
#include "reference/families.hpp"
#include "reference/product/multiply.hpp"

namespace test_ops {
namespace {

/// Writes the rows that one product gives, from `first` on.
void write_product(const Evaluation& at, int64_t first, const BoundedRow& product) {
  const int64_t length = at.output.shape[0];
  for (auto start = product.begin(); start != product.end(); start += length)
    at.write(first++, {start, start + length});
}

/// The batch of the first input that serves a batch of the output.
int64_t shared_batch(const Evaluation& at, int64_t batch) {
  const Shape& weights = at.inputs[0].shape();
  const Shape& output = at.output.shape;
  return batch / output[2] / (output[3] / weights[3]) * weights[2] +
         batch % output[2] / (output[2] / weights[2]);
}

/// For operands that carry bounds or slopes, which BLAS would lose.
void multiply_bounds(const Evaluation& at) {
  const BoundedRow weights = at.inputs[0].read_all();
  const int64_t m = at.output.shape[0];
  BoundedRow x;
  BoundedRow out(m);
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[1].read(row, x);
    const int64_t first = shared_batch(at, row / at.output.shape[1]) * m;
    for (int64_t i = 0; i < m; ++i)
      out[i] = dot(x, std::span(weights).subspan((first + i) * x.size()), at.rounding);
    at.write(row, out);
  }
}

void matrix_product(const Evaluation& at) {
  const Tensor& weights = at.inputs[0].tensor();
  const Tensor& activations = at.inputs[1].tensor();
  if (weights.data == nullptr || activations.data == nullptr) return multiply_bounds(at);
  const auto [m, n, batches, outer_batches] = at.output.shape;
  for (int64_t batch = 0; batch < batches * outer_batches; ++batch) {
    write_product(at, batch * n,
                  multiply(at, rows_of(weights, shared_batch(at, batch) * m, m),
                           rows_of(activations, batch * n, n)));
  }
}

void routed_product(const Evaluation& at) {
  const Sample shaped{{{}, {Tensor{at.output}}}, at.sample.codecs, at.sample.draw};
  const RoutedProduct routed{shaped, at.inputs[0].tensor(), at.inputs[1].tensor(),
                             at.inputs[2].tensor()};
  for (int64_t column = 0; column < routed.columns(); ++column) {
    if (routed.expert_of(column) < 0) at.write(column, BoundedRow(routed.rows(), {0, at.rounding}));
  }
  routed.for_each_expert([&](const MulMat& op, const Sample& part, auto columns) {
    const BoundedRow product = multiply(at, part.input(0), part.input(1));
    for (int64_t j = 0; j < op.n; ++j)
      at.write(columns[j], {product.begin() + j * op.m, product.begin() + (j + 1) * op.m});
  });
}

Matrix transposed_batch(Matrix& all, int64_t batch, int64_t rows) {
  Matrix transposed(rows, all.length);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t lane = 0; lane < all.length; ++lane)
      transposed.at(lane, row) = all.at(batch * rows + row, lane);
  }
  return transposed;
}

/// The sum runs over the rows of both inputs.
void outer_product(const Evaluation& at) {
  Matrix a(at, 0);
  Matrix b(at, 1);
  const int64_t k = at.inputs[0].shape()[1];
  for (int64_t batch = 0; batch < at.output.shape[2] * at.output.shape[3]; ++batch) {
    write_product(at, batch * at.output.shape[1],
                  multiply(at, transposed_batch(a, shared_batch(at, batch), k).tensor(),
                           transposed_batch(b, batch, k).tensor()));
  }
}

}  // namespace

Formulas product_formulas() {
  return {{&ops::mul_mat, matrix_product},
          {&ops::mul_mat_hadamard, matrix_product},
          {&ops::mul_mat_id, routed_product},
          {&ops::out_prod, outer_product}};
}

}  // namespace test_ops
