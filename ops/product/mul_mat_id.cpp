#include "ops/product/mul_mat_id.hpp"

#include "ops/product/mul_mat_data.hpp"
#include "ops/require.hpp"

namespace test_ops {

Fields MulMatId::fields() {
  return {{"type_a", &type_a, Shown::always},
          {"type_b", &type_b, Shown::always},
          {"n_mats", &n_mats, Shown::always},
          {"n_used", &n_used, Shown::always},
          {"b", &b},
          {"m", &m, Shown::always},
          {"n", &n, Shown::always, true},
          {"k", &k, Shown::always},
          {"amax", &amax, Shown::never},
          {"m_v", &m_v, Shown::never},
          on_request_if(ids_offset != 0, {"ids_offset", &ids_offset, Shown::never}),
          {"o", &o, Shown::never},
          later_key("prec", &prec),
          later_key("prec_src1", &prec_src1),
          later_key("skip", &skip),
          later_key("dup", &dup)};
}

Graph MulMatId::graph() const {
  product().factors();
  check_routing(n_mats, n_used);
  const float most = type_b.name == "f16" ? 65504 : 1e9F;
  require(amax >= 0.01F && amax <= most, "amax must be from 0.01 to {} for {}", most, type_b.name);
  Graph result;
  result.inputs = {
      result.add_corner("as", type_a, {k, std::max(m, m_v), n_mats, 1}, {k, m, n_mats, 1}),
      result.add_storage("b", type_b, {k, b ? 1 : n_used, n, 1}),
      add_routing(result, n_mats, n_used, n, ids_offset)};
  return single_node(ops::mul_mat_id, std::move(result), *this);
}

std::string MulMatId::missing_variant() const {
  return o == 1 ? "" : fmt::format("o={}", o);
}

double MulMatId::work() const {
  MulMat experts = product();
  experts.n = n * n_used / n_mats;
  experts.bs[0] = n_mats;
  return experts.work() + static_cast<double>(n * n_mats);
}

void MulMatId::generate(const Sample& sample) const {
  generate_weights(product(), sample, weights);
  generate_activations(product(), sample, activations, amax);
  generate_routing(sample, ids, n_mats);
  if (dup) repeat_experts(sample, ids);
  if (skip) skip_experts(sample, ids);
}

}  // namespace test_ops
