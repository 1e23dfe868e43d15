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
  require(m_prec.name == "f32" || m_prec.name == "f16", "m_prec must be f32 or f16");
  const Shape shape = {ne[0], ne[1], checked_product({ne[2], nr23[0]}),
                       checked_product({ne[3], nr23[1]})};
  Graph result;
  result.inputs.resize(3);
  const View x = result.add_storage("x", type, shape);
  result.inputs[logits] = x;
  if (mask) result.inputs[mask_values] = result.add_storage("mask", m_prec, ne);
  if (sinks) result.inputs[sink_values] = result.add_storage("sinks", Type{}, {heads(), 1, 1, 1});
  return single_node(ops::soft_max, std::move(result), *this);
}

SoftMax SoftMax::of(const Node& node) {
  const Shape& x = node.shape(logits);
  const Layout masks = node.has(mask_values) ? node.layout(mask_values) : Layout{Type{}, x};
  return {node.type(logits),
          masks.shape,
          node.has(mask_values),
          node.has(sink_values),
          masks.type,
          {x[2] / masks.shape[2], x[3] / masks.shape[3]},
          node.real("scale"),
          node.real("max_bias"),
          node.in_place()};
}

double SoftMax::work() const {
  return 200 * static_cast<double>((ne[0] + 4) * ne[1] * heads() * ne[3] * nr23[1]);
}

int64_t SoftMax::mask_row(int64_t row) const {
  const int64_t batch = row / ne[1] / heads();
  return (batch % ne[3] * ne[2] + head_of(row) % ne[2]) * ne[1] + row % ne[1];
}

}  // namespace test_ops
