#include "ops/reduction/rms_norm.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {

Fields RmsNorm::fields() {
  return {{"type", &type, Shown::always},
          {"ne", ne, Shown::always},
          {"v", &v},
          {"eps", &eps},
          {"inplace", &inplace}};
}

Graph RmsNorm::graph() const {
  require_positive("ne", ne);
  require_floats(name, type);
  require(eps >= 0 && eps <= 1e6F, "eps must be from 0 to 1e6");
  require(!v || std::ranges::min(ne) >= 2, "v=1 halves each dimension, so each must be 2 or more");
  const Shape shape = v ? Shape{ne[0] / 2, ne[1] / 2, ne[2] / 2, ne[3] / 2} : ne;
  Graph result;
  const View x = result.add_corner("x", type, ne, shape);
  result.inputs = {x};
  result.set_single_node(name, inplace ? x : result.add_storage("out", type, shape), Numbers{eps});
  return result;
}

}  // namespace test_ops
