#include "ops/selection/argmax.hpp"

#include "ops/require.hpp"

namespace test_ops {

Fields Argmax::fields() {
  return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}};
}

Graph Argmax::graph() const {
  require_positive("ne", ne);
  require_floats(name, type);
  require(ne[2] == 1 && ne[3] == 1 && ne[0] <= INT32_MAX,
          "ARGMAX takes a 2-D tensor with rows below 2^31");
  Graph result;
  result.inputs = {result.add_storage("x", type, ne)};
  result.set_single_node(name, result.add_storage("out", type_named("i32"), {ne[1], 1, 1, 1}));
  return result;
}

}  // namespace test_ops
