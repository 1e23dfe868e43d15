#include "reference/product/multiply.hpp"

#include "reference/product/mul_mat.hpp"

namespace test_ops {

Matrix::Matrix(const Evaluation& at, size_t input)
    : Matrix(at.inputs[input].shape()[0], at.inputs[input].rows()) {
  const Tensor& stored = at.inputs[input].tensor();
  for (int64_t row = 0; row < stored.rows(); ++row)
    at.sample.codecs.read_row(stored, row, std::span(values).subspan(row * length, length));
}

Tensor Matrix::tensor() {
  return {Layout::dense(Type{}, {length, std::ssize(values) / length, 1, 1}),
          reinterpret_cast<std::byte*>(values.data())};
}

Tensor rows_of(const Tensor& tensor, int64_t first, int64_t count) {
  Tensor part{{tensor.type, {tensor.shape[0], count, 1, 1}, tensor.strides}, tensor.row(first)};
  if (count > 1) part.strides[1] = tensor.row(first + 1) - part.data;
  return part;
}

LimitedProduct limited_product(const Evaluation& at, const Tensor& weights,
                               const Tensor& activations) {
  const MulMat op{weights.type, activations.type, weights.rows(), activations.rows(),
                  weights.shape[0]};
  const Sample part{{{weights, activations}, {}}, at.sample.codecs, at.sample.draw};
  Values product = reference(op, part, at.method.products);
  Values limits = at.method.product_limits ? at.method.product_limits(op, part, product)
                                           : Values(product.size());
  return {std::move(product), std::move(limits)};
}

BoundedRow multiply(const Evaluation& at, const Tensor& weights, const Tensor& activations) {
  const auto [product, limits] = limited_product(at, weights, activations);
  BoundedRow result;
  result.reserve(product.size());
  for (size_t i = 0; i < product.size(); ++i)
    result.emplace_back(product[i], product[i] - limits[i], product[i] + limits[i], at.rounding);
  return result;
}

}  // namespace test_ops
