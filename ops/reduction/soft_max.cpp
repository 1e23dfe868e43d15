#include "ops/reduction/soft_max.hpp"

#include "ops/require.hpp"

namespace test_ops {

Fields SoftMax::fields() {
  return {{"type", &type, Shown::always},
          {"ne", ne, Shown::always},
          {"mask", &mask},
          {"sinks", &sinks},
          {"m_prec", &m_prec},
          {"nr23", nr23},
          {"scale", &scale},
          {"max_bias", &max_bias},
          {"inplace", &inplace}};
}

Graph SoftMax::graph() const {
  require_positive("ne", ne);
  require_positive("nr23", nr23);
  require_floats(name, type);
  require(m_prec.name == "f32" || m_prec.name == "f16", "m_prec must be f32 or f16");
  require(max_bias >= 0 && max_bias <= 64, "max_bias must be from 0 to 64");
  require(mask || max_bias == 0, "max_bias needs mask=1");
  require(scale >= -1e6F && scale <= 1e6F, "scale must be from -1e6 to 1e6");
  const Shape shape = {ne[0], ne[1], checked_product({ne[2], nr23[0]}),
                       checked_product({ne[3], nr23[1]})};
  Graph result;
  result.inputs.resize(3);
  const View x = result.add_storage("x", type, shape);
  result.inputs[logits] = x;
  if (mask) result.inputs[mask_values] = result.add_storage("mask", m_prec, ne);
  if (sinks) result.inputs[sink_values] = result.add_storage("sinks", Type{}, {heads(), 1, 1, 1});
  result.set_single_node(name, inplace ? x : result.add_storage("out", type, shape), *this);
  return result;
}

double SoftMax::work() const {
  return 200 * static_cast<double>((ne[0] + 4) * ne[1] * heads() * ne[3] * nr23[1]);
}

int64_t SoftMax::mask_row(int64_t row) const {
  const int64_t batch = row / ne[1] / heads();
  return (batch % ne[3] * ne[2] + head_of(row) % ne[2]) * ne[1] + row % ne[1];
}

}  // namespace test_ops
