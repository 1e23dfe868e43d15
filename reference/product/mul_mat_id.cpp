#include "reference/product/mul_mat_id.hpp"

#include "reference/product/mul_mat.hpp"

namespace test_ops {

void scatter_columns(const Values& some, std::span<const int64_t> columns, Values& all) {
  const size_t rows = some.size() / columns.size();
  for (size_t j = 0; j < columns.size(); ++j)
    std::copy_n(&some[j * rows], rows, &all[columns[j] * rows]);
}

Values reference(const RoutedProduct& product, ReferenceMode mode) {
  Values out(product.rows() * product.columns());
  product.for_each_expert([&](const MulMat& op, const Sample& part, auto columns) {
    scatter_columns(reference(op, part, mode), columns, out);
  });
  return out;
}

bool confirms(const RoutedProduct& product, int64_t index, double value) {
  if (product.expert_of(index / product.rows()) < 0) return value == 0;
  bool confirmed = false;
  product.for_columns(std::array{index / product.rows()},
                      [&](const MulMat& op, const Sample& part, auto /*columns*/) {
                        confirmed = confirms(op, part, index % op.m, value);
                      });
  return confirmed;
}

}  // namespace test_ops
