#include "ops/mul_mat_id.hpp"

#include "ops/mul_mat_data.hpp"

namespace test_ops {

Fields MulMatId::fields() {
  return {{"type_a", &type_a, Shown::always},
          {"type_b", &type_b, Shown::always},
          {"n_mats", &n_mats, Shown::always},
          {"n_used", &n_used, Shown::always},
          {"b", &b},
          {"m", &m, Shown::always},
          {"n", &n, Shown::always, true},
          {"k", &k, Shown::always}};
}

Signature MulMatId::signature() const {
  product().signature();
  check_routing(n_mats, n_used);
  Signature result;
  result.inputs = {result.add_storage("as", type_a, {k, m, n_mats, 1}),
                   result.add_storage("b", type_b, {k, b ? 1 : n_used, n, 1}),
                   add_routing(result, n_mats, n_used, n)};
  result.output = result.add_storage("out", Type{}, {m, n_used, n, 1});
  return result;
}

double MulMatId::work() const {
  MulMat experts = product();
  experts.n = n * n_used / n_mats;
  experts.bs[0] = n_mats;
  return experts.work() + static_cast<double>(n * n_mats);
}

void MulMatId::generate(const Sample& sample) const {
  generate_weights(product(), sample, weights);
  generate_activations(product(), sample, activations);
  generate_routing(sample, ids, n_mats);
}

}  // namespace test_ops
