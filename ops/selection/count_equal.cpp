#include "ops/selection/count_equal.hpp"

#include "ops/require.hpp"

namespace test_ops {

Fields CountEqual::fields() {
  return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}};
}

Signature CountEqual::signature() const {
  require_positive("ne", ne);
  require(type.name == "i32" || type.name == "f32", "COUNT_EQUAL takes type=i32 or type=f32");
  require(!compares_argmax() || (ne[2] == 1 && ne[3] == 1 && ne[0] <= INT32_MAX),
          "type=f32 compares the argmax of 2-D tensors with rows below 2^31; use type=i32 for "
          "other shapes");
  Signature result;
  result.inputs = {result.add_storage("a", type, ne), result.add_storage("b", type, ne)};
  result.output = result.add_storage("out", type_named("i64"), {1, 1, 1, 1});
  return result;
}

double CountEqual::work() const {
  return 50 * static_cast<double>(ne[0] * ne[1] * ne[2] * ne[3]);
}

}  // namespace test_ops
