#include "ops/selection/count_equal.hpp"

#include "ops/require.hpp"

namespace test_ops {

Fields CountEqual::fields() {
  return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}};
}

Graph CountEqual::graph() const {
  require_positive("ne", ne);
  require(type.name == "i32" || type.name == "f32", "COUNT_EQUAL takes type=i32 or type=f32");
  require(!compares_argmax() || (ne[2] == 1 && ne[3] == 1 && ne[0] <= INT32_MAX),
          "type=f32 compares the argmax of 2-D tensors with rows below 2^31; use type=i32 for "
          "other shapes");
  Graph result;
  result.inputs = {result.add_storage("a", type, ne), result.add_storage("b", type, ne)};
  const View out = result.add_storage("out", type_named("i64"), {1, 1, 1, 1});
  const auto compared = [&](Input side, const char* label) {
    if (!compares_argmax()) return *result.inputs[side];
    return result.add_node({"ARGMAX",
                            {result.inputs[side]},
                            result.add_storage(label, type_named("i32"), {ne[1], 1, 1, 1})});
  };
  result.outputs = {result.add_node(
      {name, {compared(left, "argmax of a"), compared(right, "argmax of b")}, out})};
  return result;
}

double CountEqual::work() const {
  return 50 * static_cast<double>(ne[0] * ne[1] * ne[2] * ne[3]);
}

}  // namespace test_ops
