#include "ops/reduction/rms_norm.hpp"

#include "ops/reduction/norm.hpp"

namespace test_ops {

Fields RmsNorm::fields() {
  return {{"type", &type, Shown::always},
          {"ne", ne, Shown::always},
          {"v", &v},
          {"eps", &eps},
          {"inplace", &inplace}};
}

Graph RmsNorm::graph() const {
  return Norm{.name = name, .eps = eps, .type = type, .ne = ne, .v = v, .inplace = inplace}.graph();
}

}  // namespace test_ops
