#include "tolerances/product/mul_mat_id.hpp"

#include "reference/product/mul_mat_id.hpp"
#include "tolerances/product/mul_mat.hpp"

namespace test_ops {

Limits error_limits(const RoutedProduct& product, const Values& expected,
                    const Contract& contract) {
  ProductErrors errors(expected.size());
  Values element(expected.size());
  product.for_each_expert([&](const MulMat& op, const Sample& part, auto columns) {
    Values gathered(op.m * op.n);
    for (int64_t j = 0; j < op.n; ++j)
      std::copy_n(&expected[columns[j] * op.m], op.m, &gathered[j * op.m]);
    scatter_columns(errors.add(op, part, gathered, contract), columns, element);
  });
  return errors.limits(std::move(element));
}

}  // namespace test_ops
