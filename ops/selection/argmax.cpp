#include "ops/selection/argmax.hpp"

namespace test_ops {

Fields Argmax::fields() {
  return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}};
}

Graph Argmax::graph() const {
  return single_node(*this, {{type, ne}});
}

}  // namespace test_ops
