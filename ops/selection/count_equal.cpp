#include "ops/selection/count_equal.hpp"

#include "ops/require.hpp"

namespace test_ops {

Fields CountEqual::fields() {
  return {
      {"type", &type, Shown::always}, {"ne", ne, Shown::always}, later_key("same_src", &same_src)};
}

Graph CountEqual::graph() const {
  require_positive("ne", ne);
  require(type.name == "i32" || type.name == "f32", "COUNT_EQUAL takes type=i32 or type=f32");
  require(!compares_argmax() || (ne[2] == 1 && ne[3] == 1 && ne[0] <= INT32_MAX),
          "type=f32 compares the argmax of 2-D tensors with rows below 2^31; use type=i32 for "
          "other shapes");
  Graph result = dense_inputs(ops::count_equal, {{type, ne}});
  result.inputs.push_back(
      same_src ? result.inputs[left]
               : result.add_storage(std::string(ops::count_equal.operands[right].name), type, ne));
  const auto compared = [&](Input side, const char* label) {
    return compares_argmax() ? result.apply(label, ops::argmax, {result.inputs[side]})
                             : result.inputs[side];
  };
  const auto first = compared(left, "argmax of a");
  result.outputs = {result.apply("out", ops::count_equal,
                                 {first, same_src ? first : compared(right, "argmax of b")})};
  return result;
}

double CountEqual::work() const {
  return 50 * static_cast<double>(ne[0] * ne[1] * ne[2] * ne[3]);
}

}  // namespace test_ops
